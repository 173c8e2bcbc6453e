#compdef sear
# Completion for zsh. src/cli/completion.h describes sear's answer.

local program=${(Q)words[1]} candidate
local -a answer described
answer=("${(@f)$(${program/#\~\//$HOME/} --complete "${words[1,CURRENT-1]} $QIPREFIX$PREFIX" 2>/dev/null </dev/null)}")
[[ -z $answer[3] ]] || compset -P "${(b)answer[3]}" || compset -P "${(b)${(q)answer[3]}}"

case $answer[1] in
files) _files ;;
folders) _files -/ ;;
programs) _command_names -e ;;
words)
    for candidate in "${(@)answer[5,-1]}"; do
        candidate=${${candidate//\\/\\\\}//:/\\:}
        described+=("${${candidate%$'\t'}/$'\t'/:}")
    done
    _describe -t values candidate described
    ;;
esac
