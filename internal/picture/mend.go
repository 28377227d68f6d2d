package picture

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
)

// mend drops the optional chunks of a PNG whose checksums are wrong. Viewers pass over them, and stricter decoders refuse the file.
func mend(data []byte) []byte {
	const signature, framing, optional = "\x89PNG\r\n\x1a\n", 12, 0x20
	rest, isPNG := bytes.CutPrefix(data, []byte(signature))
	if !isPNG {
		return data
	}
	kept := []byte(signature)
	for len(rest) >= framing && int64(binary.BigEndian.Uint32(rest)) <= int64(len(rest)-framing) {
		end := int(binary.BigEndian.Uint32(rest)) + framing
		if rest[4]&optional == 0 || crc32.ChecksumIEEE(rest[4:end-4]) == binary.BigEndian.Uint32(rest[end-4:]) {
			kept = append(kept, rest[:end]...)
		}
		rest = rest[end:]
	}
	return append(kept, rest...)
}
