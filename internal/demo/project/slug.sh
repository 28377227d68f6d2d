# slug turns a title into the last part of a URL.
slug() {
	printf '%s\n' "$1" | tr 'A-Z' 'a-z' | sed -e 's/[^a-z0-9]/-/g' -e 's/^-//' -e 's/-$//'
}
