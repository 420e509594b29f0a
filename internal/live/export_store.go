package live

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"

	"github.com/krm-harness/krm-harness/internal/load"
)

// store takes the files of an export. A file whose fill fails is not kept.
type store interface {
	write(name string, fill func(io.Writer) error) error
}

func writeText(s store, name, line string) error {
	return s.write(name, func(w io.Writer) error {
		_, err := fmt.Fprintln(w, line)
		return err
	})
}

// diskStore is a directory that only its owner can read.
type diskStore string

func (dir diskStore) write(name string, fill func(io.Writer) error) error {
	name = filepath.Join(string(dir), name)
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := cmp.Or(fill(file), file.Close()); err != nil {
		return cmp.Or(os.Remove(name), err)
	}
	return nil
}

// liveDirectory starts the names of a snapshot's files, which are on no disk.
const liveDirectory = "<cluster>"

type memoryStore struct{ sources []load.Source }

func (m *memoryStore) write(name string, fill func(io.Writer) error) error {
	var content bytes.Buffer
	if err := fill(&content); err != nil {
		return err
	}
	m.sources = append(m.sources, load.Source{Path: path.Join(liveDirectory, name), Reader: &content})
	return nil
}
