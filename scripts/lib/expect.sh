# shellcheck shell=bash

# expect WHAT ACTUAL PATTERN
expect() {
  # shellcheck disable=SC2053
  if [[ $2 != $3 ]]; then
    printf 'FAILED: %s\n  expected: %s\n  got: %s\n' "$1" "$3" "$2" >&2
    exit 1
  fi
  echo "ok: $1"
}
