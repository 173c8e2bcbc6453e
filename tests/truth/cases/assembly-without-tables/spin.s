    .text
    .type bare_leaf, @function
bare_leaf:
    push %rbp
    mov $1000000, %ebp
1:  dec %ebp
    jnz 1b
    pop %rbp
    ret
    .size bare_leaf, . - bare_leaf

    .globl bare_outer
    .type bare_outer, @function
bare_outer:
    push %rbx
    sub $48, %rsp
    call bare_leaf
    add $48, %rsp
    pop %rbx
    ret
    .size bare_outer, . - bare_outer

    .section .note.GNU-stack, "", @progbits
