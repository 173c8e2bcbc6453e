# Completion for bash. src/cli/completion.h describes sear's answer.
# shellcheck shell=bash

_sear() {
    local line=${COMP_LINE:0:COMP_POINT} program=${1/#\~\//$HOME/} kind quote stem candidate
    COMPREPLY=()
    {
        read -r kind && read -r quote && read -r _ && IFS= read -r stem || return 0
        case $kind in
        words) while IFS=$'\t' read -r candidate _; do _sear_offer "$2" "$candidate"; done ;;
        files) _sear_offer_paths "$2" -f ;;
        folders) _sear_offer_paths "$2" -d ;;
        programs) _sear_offer_paths "$2" -c ;;
        esac
    } < <("$program" --complete "$line" 2>/dev/null </dev/null)
}

# bash replaces the text after the last = or :, and quotes nothing. So that text stays, and the rest is quoted here.
_sear_offer() {
    local typed=$1 rest=${2:${#stem}} backslashes=${1##*[!\\]}
    ((${#backslashes} % 2)) && typed=${typed%\\}
    if [[ $quote ]]; then
        [[ $rest == *[\'\"\$\`\\!]* ]] && return
    elif [[ $rest ]]; then
        printf -v rest %q "$rest"
    fi
    COMPREPLY+=("$typed$rest")
}

_sear_offer_paths() {
    local path
    compopt -o filenames
    while IFS= read -r path; do
        # What bash replaces may hold the earlier files of a list, or only the end of a name with a colon.
        if [[ $1 == *,"$stem" ]]; then
            path=${1%"$stem"}$path
        elif [[ $stem == *[:=]"$1" ]]; then
            path=${path#"${stem%"$1"}"}
        fi
        COMPREPLY+=("$path")
    done < <(compgen "$2" -- "$stem")
}

complete -F _sear sear
