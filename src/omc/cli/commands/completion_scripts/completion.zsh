_omc_complete() {
    local -a found
    found=(${(f)"$("$words[1]" completion --after -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
    found=(${found//:/\\:})
    found=(${found/$'\t'/:})
    if (( $#found )); then _describe omc found; else _files; fi
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
compdef _omc_complete omc oh-my-crew
