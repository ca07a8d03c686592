#!/usr/bin/env bash
# same_on_any_ranks.sh EXPECTED MPIRUN PROGRAM: its output on one rank starts with EXPECTED, and is
# the same on 3 and 4.
set -euxo pipefail
alone=$("$2" -n 1 "$3")
[[ $alone == "$1"* ]]
for ranks in 3 4; do
  [[ $("$2" -n $ranks "$3") == "$alone" ]]
done
