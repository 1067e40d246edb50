#compdef myna
# Completion for myna, which itself says what may follow.

local -a lines candidates
local result=1
lines=("${(@f)$(myna __complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")
candidates=(${${${lines[2,-1]//:/\\:}%$'\t'}/$'\t'/:})
compset -P '--[^=]#='
_describe myna candidates && result=0
[[ $lines[1] == files ]] && _files && result=0
return result
