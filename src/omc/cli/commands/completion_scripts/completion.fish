function __omc_complete
    set -l words (commandline -opc)
    set -l begun (commandline -ct)
    set -l found ($words[1] completion --after -- $words[2..] "$begun" 2>/dev/null)
    string join \n -- $found (set -q found[1]; or __fish_complete_path "$begun")
end
complete --command omc --no-files --arguments '(__omc_complete)'
complete --command oh-my-crew --no-files --arguments '(__omc_complete)'
