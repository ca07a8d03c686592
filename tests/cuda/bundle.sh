#!/usr/bin/env bash
# bundle.sh BUILD_DIRECTORY SANITIZER_DIRECTORY [SANITIZER_LICENCE...]
# Makes BUILD_DIRECTORY/stridepack-gpu.tar.gz, which needs only a POSIX shell and the NVIDIA driver.
set -euo pipefail
build=$1
bundle=$build/stridepack-gpu
rm -rf "$bundle"
mkdir -p "$bundle"/{bin,lib,libc,sanitizer}

cp "$(dirname "$0")/run.sh" "$bundle/run"
cp "$(dirname "$0")/bench/beside_torch.py" "$bundle"
cp "$build"/tests/cuda/{cuda_gpu_test,cuda_bench} "$bundle/bin"
find -L "$2" "${@:3}" -maxdepth 1 -type f -exec cp -t "$bundle/sanitizer" {} +

# The sanitizer needs the same parts of the C library as the driver does.
ldd "$build"/tests/cuda/{cuda_gpu_test,cuda_bench} "$bundle/sanitizer/compute-sanitizer" |
  sed -nE 's|^\t(.* => )?(/.*) \(0x.*|\2|p' | sort -u | while read -r library; do
  case ${library##*/} in
    ld-linux*) cp "$library" "$bundle/libc/ld.so" ;;
    libc.so* | libdl.so* | libm.so* | libpthread.so* | librt.so* | libutil.so*)
      cp "$library" "$bundle/libc" ;;
    *) cp "$library" "$bundle/lib" ;;
  esac
done

tar -C "$build" -czf "$bundle.tar.gz" stridepack-gpu
echo "Copy $bundle.tar.gz to the GPU machine, unpack it, and run stridepack-gpu/run."
