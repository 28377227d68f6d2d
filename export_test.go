package heddle

import "github.com/heddle-agent/heddle/record"

// Register reads a register that no public method can reach.
func Register(s *Session, key string) (record.Fact, error) { return s.reader.Register(key) }
