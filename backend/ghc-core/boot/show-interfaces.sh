#!/bin/sh
# Prints the interfaces of the boot libraries of the `ghc` on PATH, for the `boot_facts` example.
# Packages come in the order in which they win a name that several define.
set -eu
export LC_ALL=C.UTF-8
for package in ghc-prim ghc-bignum integer-gmp ghc-internal base containers bytestring text array \
  deepseq transformers mtl stm binary parsec pretty filepath directory time; do
  folder=$(ghc-pkg field --global --expand-pkgroot --simple-output "$package" import-dirs 2>/dev/null) || continue
  find "$folder" -name '*.hi' | sort | while read -r interface; do ghc --show-iface "$interface"; done
done
