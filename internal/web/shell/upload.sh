[ -e "$here" ] || fail "there is no $here"
scratch "${TMPDIR:-/tmp}"
if [ -d "$here" ]; then
  set -f; skip=$3; set --
  for p in $skip; do set -- "$@" -o -iname "$p"; done; shift
  (cd "$here" && find . \( "$@" \) -prune -exec printf "left out %s\n" {} +)
  (cd "$here" && find . \( "$@" -o -name ".snail-*" \) -prune -o -print0) >"$tmp/list"
  (cd "$here" && COPYFILE_DISABLE=1 tar -cf - --no-recursion --null -T -) <"$tmp/list" >"$tmp/tar"
  here=$tmp/tar url="$url&format=tar&exclude=true"
fi
size=$(($(wc -c <"$here"))) whole=$(sum "$here") n=0
send() { ask -T "$tmp/part" "$url&size=$size&offset=$((n * 16777216))&part_sha256=$(sum "$tmp/part")&sha256=$whole"; }
until [ $n -gt 0 ] && [ $((n * 16777216)) -ge $size ]; do
  dd if="$here" of="$tmp/part" bs=1048576 skip=$((n * 16)) count=16 2>/dev/null
  thrice send
  n=$((n + 1))
done
cat "$tmp/reply"
