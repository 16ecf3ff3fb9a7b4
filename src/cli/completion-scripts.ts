// Each script hands the words so far to `acpmesh __complete`, and reads back one candidate a line, with its
// description after a tab. Candidates hold peers' names, so no script may ever evaluate one.

const bash = `_acpmesh() {
  local value rest words=("\${COMP_WORDS[@]:1:COMP_CWORD}")
  COMPREPLY=()
  while IFS=$'\\t' read -r value rest; do
    printf -v value %q "$value"
    COMPREPLY+=("\${value//:/\\\\:}")
  done < <(acpmesh __complete -- "\${words[@]//\\\\/}" 2>/dev/null)
}
complete -o default -F _acpmesh acpmesh`;

const zsh = `#compdef acpmesh
_acpmesh() {
  local value about
  local -a found
  acpmesh __complete -- "\${(@Q)words[2,CURRENT]}" 2>/dev/null | while IFS=$'\\t' read -r value about; do
    found+=("\${\${value//\\\\/\\\\\\\\}//:/\\\\:}\${about:+:$about}")
  done
  if (( $#found )); then _describe -V acpmesh found; else _files; fi
}
if [[ $funcstack[1] == _acpmesh ]]; then _acpmesh; else compdef _acpmesh acpmesh; fi`;

const fish = `function __acpmesh_complete
  set -l current (commandline -ct | string unescape)
  acpmesh __complete -- (commandline -opc)[2..-1] "$current" 2>/dev/null | string match -r '.+'
  or __fish_complete_path "$current"
end
complete -c acpmesh -f -k -a '(__acpmesh_complete)'`;

export const SCRIPTS = { bash, zsh, fish };
