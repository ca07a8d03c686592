# Reads each rank's list of areas and then each report, and fails unless the reports show what the
# areas expect. transcript.hpp has the letters.
FILENAME ~ /areas$/ {
  expected[$1] = $2
  warm_up_bytes[$1] += $3
  name[$1] = substr($0, length($1 $2 $3) + 4)
  next
}
/^stridepack: leaving/ { print; failed = 1 }
!/^stridepack: rank/ { next }
# A layout, and then its fates: "stridepack: rank 0:   8 calls, 128 bytes served by ...".
$5 !~ /^calls?,$/ {
  mark = match($0, /resized\((-|0, )100[0-9][0-9][0-9][0-9],/) ? substr($0, RSTART + RLENGTH - 8, 7) : ""
  next
}
/bytes? served/ { served_calls[mark] += $4; served_bytes[mark] += $6 }
/not used enough|the first MPI_Pack/ { early_bytes[mark] += $6 }
/lists the blocks/ { listed[mark] = 1 }
/GPU memory/ { guarded[mark] = 1 }
END {
  for (mark in expected) {
    # The start of a warm-up is left to the host.
    unserved = early_bytes[mark] < warm_up_bytes[mark] ? early_bytes[mark] : 0
    served = served_bytes[mark] > warm_up_bytes[mark] - unserved
    met["n"] = 1
    met["s"] = met["p"] = served
    met["t"] = served && served_calls[mark] == 0
    met["l"] = listed[mark]
    met["g"] = guarded[mark] && !served
    ++areas
    if (met[expected[mark]]) continue
    printf "%s: expected '%s', but %d calls and %d bytes were served, with %d bytes of warm-up\n",
      name[mark], expected[mark], served_calls[mark], served_bytes[mark], warm_up_bytes[mark]
    failed = 1
  }
  exit failed || areas == 0
}
