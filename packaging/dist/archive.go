package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"
)

// With the examples beside the program, the README's commands run in an unpacked archive.
var shipped = []string{"CHANGELOG.md", "LICENSE", "README.md", "docs", "examples", "schemas"}

// modified is the time of every file. A zip archive cannot hold one before 1980.
var modified = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

type file struct {
	name    string
	content []byte
	mode    fs.FileMode
}

type release struct {
	version string
	// source is the top of the repository.
	source fs.FS
	build  func(p platform, version string) ([]file, error)
}

// archive returns the name and content of an archive that unpacks into one directory.
func (r release) archive(p platform) (string, []byte, error) {
	files, err := r.shippedFiles()
	if err != nil {
		return "", nil, err
	}
	built, err := r.build(p, r.version)
	if err != nil {
		return "", nil, err
	}
	files = append(files, built...)
	top := strings.Join([]string{"krm-harness", r.version, p.os, p.arch}, "_")
	for i := range files {
		files[i].name = top + "/" + files[i].name
	}
	slices.SortFunc(files, func(a, b file) int { return strings.Compare(a.name, b.name) })
	extension, pack := ".tar.gz", packTar
	if p.os == "windows" {
		extension, pack = ".zip", packZip
	}
	var archive bytes.Buffer
	err = pack(&archive, files)
	return top + extension, archive.Bytes(), err
}

// shippedFiles takes only names and content, since times, owners and modes differ between checkouts.
func (r release) shippedFiles() ([]file, error) {
	var files []file
	for _, root := range shipped {
		err := fs.WalkDir(r.source, root, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := fs.ReadFile(r.source, name)
			files = append(files, file{name: name, content: content, mode: 0o644})
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

func packTar(w io.Writer, files []file) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	for _, f := range files {
		if err := archive.WriteHeader(&tar.Header{Name: f.name, Size: int64(len(f.content)), Mode: int64(f.mode),
			ModTime: modified}); err != nil {
			return err
		}
		if _, err := archive.Write(f.content); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func packZip(w io.Writer, files []file) error {
	archive := zip.NewWriter(w)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: modified}
		header.SetMode(f.mode)
		entry, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := entry.Write(f.content); err != nil {
			return err
		}
	}
	return archive.Close()
}
