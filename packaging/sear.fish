# Completion for fish. src/cli/completion.h describes sear's answer.

function __sear_complete
    set -l program (string replace -r '^~/' $HOME/ -- (commandline -opc)[1])
    set -l line (commandline -pc | string collect)
    set -l answer (command $program --complete "$line" 2>/dev/null </dev/null)
    set -l word (string escape -n -- "$answer[4]" | string replace -r '^\\\\~' '~')
    switch "$answer[1]"
        case words
            set -e answer[1 2 4]
            printf '%s\n' "$answer[1]"$answer[2..]
        case files
            printf '%s\n' "$answer[3]"(complete -C "__sear_no_such_command $word")
        case folders
            printf '%s\n' "$answer[3]"(complete -C "__sear_no_such_command $word" | string match -r '.*/$')
        case programs
            complete -C "$word"
    end
end

complete -c sear -f -a '(__sear_complete)'
