# shellcheck shell=bash
# Completion for millrace. The options come from its --help.
_millrace() {
    local word=$2 before=$3 choices
    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $word == = ]] && word=
    case $before in
    --profile) choices='generic-cpu generic-gpu nvidia-h100 amd-mi210 intel-arc-a770 arm-mali-g610' ;;
    --device) choices='auto best all host cpu gpu cuda opencl' ;;
    --decimal-mark) choices='point comma' ;;
    --objective) choices='time energy' ;;
    --output-encoding) choices='u8 s16 s24 s32 f32 f64' ;;
    --movers) choices='auto always never' ;;
    --input-format | --output-format) choices='f32 s32 s16 s8 u8 cf32 cs16 cs8 cu8 text wav flac raw' ;;
    esac
    if [[ -z $choices && $word == -* ]]; then
        choices="$("$1" --help | grep -oE -- '--[a-z][a-z-]+') -O0 -O1 -O2"
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word" | sort -u)
}
complete -o default -F _millrace millrace
