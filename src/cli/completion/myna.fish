# Completion for myna, which itself says what may follow.

function __myna_ask
    set -l before (commandline --current-process --cut-at-cursor --tokenize)
    set -l typed (commandline --current-token --cut-at-cursor)
    myna __complete $before[2..] "$typed" 2>/dev/null
end

function __myna_candidates
    set -l flag (commandline --current-token | string match --regex -- '^--[^=]+=')
    for line in (__myna_ask)[2..]
        printf '%s%s\n' "$flag" $line
    end
end

complete --command myna --no-files --arguments '(__myna_candidates)'
complete --command myna --force-files --condition 'contains files (__myna_ask)[1]'
