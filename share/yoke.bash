# Completion for yoke in bash. The words come from the command's own help, so they are always those of its version.
# shellcheck shell=bash

# Prints the first word of each indented row, in the paragraph of a help text that starts with a pattern.
_yoke_rows() {
    sed -n "/^$2/,/^\$/s/^  \(-h, \)\{0,1\}\([^ ]*\).*/\2/p" <<<"$1"
}

_yoke_benchmarks() {
    sed -n 's/^\([a-z0-9]*\): .*/\1/p' <<<"$1"
}

# Offers those of some words that fit what is being typed. In a list, that is the part after the last comma.
_yoke_offer() {
    local last=${typed##*,}
    mapfile -t COMPREPLY < <(compgen -P "${typed%"$last"}" -W "$1" -- "$last")
}

_yoke_offer_files() {
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -f -- "$typed")
}

# Hands the line, from a word on, to the completion of the program that it names.
_yoke_offer_program() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    elif (($1 == COMP_CWORD)); then
        mapfile -t COMPREPLY < <(compgen -c -- "$typed")
    else
        _yoke_offer_files
    fi
}

_yoke() {
    local typed=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]} help word value='' operand='' i
    local yoke=${1/#\~\//$HOME/}
    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        help=$("$yoke" --help 2>/dev/null)
        _yoke_offer "$(_yoke_rows "$help" "$([[ $typed == -* ]] && echo Options || echo Commands)")"
        return
    fi
    help=$("$yoke" help "$command" 2>/dev/null) || return

    # `value` is the help's name for what the last option still waits for. bash makes a word of an equals sign.
    for ((i = 2; i < COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]}
        if [[ $value ]]; then
            [[ $word == = ]] || value=
        elif [[ $word == --?* && $help =~ $'\n  '"$word "([A-Z]+) ]]; then
            value=${BASH_REMATCH[1]}
        elif [[ $help == *'] PROGRAM '* && ($word == -- || $word != -*) ]]; then
            [[ $word == -- ]] && ((i++))
            _yoke_offer_program "$i"
            return
        elif [[ $word != -* ]]; then
            operand=$word
        fi
    done

    [[ $value && $typed == = ]] && typed=
    case $value in
    LIST) _yoke_offer "auto gpu cpu" ;;
    FILE) _yoke_offer_files ;;
    NAME)
        if [[ $operand == all ]]; then
            _yoke_offer "$(_yoke_benchmarks "$help" | grep -vx all)"
        else
            _yoke_offer "$(_yoke_rows "$help" "${operand//[^a-z0-9]/}: ")"
        fi
        ;;
    '')
        case $typed/${help%%$'\n'*} in
        -*) _yoke_offer "$(_yoke_rows "$help" Options)" ;;
        *'] PROGRAM '*) _yoke_offer_program "$COMP_CWORD" ;;
        *'] BENCHMARK'*) [[ $operand ]] || _yoke_offer "$(_yoke_benchmarks "$help")" ;;
        *'] FILE'*) _yoke_offer_files ;;
        esac
        ;;
    esac
}

complete -F _yoke yoke
