# shellcheck shell=bash
# Completion for myna, which itself says what may follow.

_myna() {
  # shellcheck disable=SC2034 # _init_completion sets them all.
  local cur prev words cword split lines
  _init_completion -s -n :=@ || return
  mapfile -t lines < <(myna __complete "${words[@]:1:cword}" 2>/dev/null)
  local candidates=("${lines[@]:1}")
  COMPREPLY=("${candidates[@]%%$'\t'*}")
  __ltrim_colon_completions "$cur"
  if [[ ${lines[0]-} == files ]]; then _filedir; fi
}

complete -F _myna myna
