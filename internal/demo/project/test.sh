. ./slug.sh

failed=0
check() {
	got=$(slug "$1")
	if [ "$got" = "$2" ]; then
		echo "ok   $1"
	else
		echo "FAIL $1: got $got, want $2"
		failed=1
	fi
}

check "Hello" "hello"
check "Warp and Weft" "warp-and-weft"
check "Over, Under... Over!" "over-under-over"
exit $failed
