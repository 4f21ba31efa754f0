#!/bin/sh
# Fails if a layer includes one that is not below it, or if any but the CUDA back end includes CUDA.
set -eu
cd "$(dirname "$0")/../src"
status=0

refuse() {
    if grep -rnE "$1" "$2" --include='*.[ch]' --include='*.cu' --include='*.cpp' | grep -vE "$3"; then
        echo "$4" >&2
        status=1
    fi
}

# Each layer, with the others that it may use.
while read -r layer allowed; do
    refuse '#include "[a-z]+/' "$layer" "#include \"($layer|$allowed)/" "$layer may include only: $allowed"
done <<'LAYERS'
base     base
topology base
backend  base|topology
team     base|topology|backend
rank     base|topology|backend|team
transfer base|topology|backend|team
array    base|topology|backend|team|transfer
map      base|topology|backend|team|transfer|array
blas     base|topology|backend|team|transfer|array
sort     base|topology|backend|team|transfer|array
preload  base
cli      base
LAYERS

refuse '#include <(cuda|cublas|cub/)' . '^./(backend/cuda|cli/bench)/' "only backend/cuda and the benchmarks may include CUDA"
exit $status
