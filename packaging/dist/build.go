package main

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const mainPackage = "./cmd/krm-harness"

// build returns the program for a platform, and the licences of the modules in it.
func build(p platform, version string) ([]file, error) {
	files, err := p.licences()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "krm-harness-dist-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	name := "krm-harness"
	if p.os == "windows" {
		name += ".exe"
	}
	program := filepath.Join(dir, name)
	if _, err := p.goTool("build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -X main.version="+version, "-o", program,
		mainPackage); err != nil {
		return nil, err
	}
	content, err := os.ReadFile(program)
	if err != nil {
		return nil, err
	}
	return append(files, file{name: name, content: content, mode: 0o755}), nil
}

func (p platform) licences() ([]file, error) {
	modules, err := p.goTool("list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}", mainPackage)
	if err != nil {
		return nil, err
	}
	return licences(modules)
}

// goTool overrides the settings of this machine that would change the program.
func (p platform) goTool(args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "GOOS="+p.os, "GOARCH="+p.arch, "CGO_ENABLED=0", "GOAMD64=v1", "GOARM64=v8.0", "GOFLAGS=-mod=readonly",
		"GOWORK=off")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", args[0], err)
	}
	return string(out), nil
}

var licenceName = regexp.MustCompile(`(?i)^(licen[cs]e|notice|copying)(\.md|\.txt|\.mit|-[a-z0-9]+)?$`)

// licences reads them for lines of the form MODULE DIRECTORY, which may repeat.
func licences(modules string) ([]file, error) {
	var files []file
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(modules))) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, fmt.Errorf("looking for the licence of %s: %w", module, err)
		}
		entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return e.IsDir() || !licenceName.MatchString(e.Name()) })
		if len(entries) == 0 {
			return nil, fmt.Errorf("%s has no licence file, so it cannot be distributed", module)
		}
		for _, entry := range entries {
			content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return nil, err
			}
			files = append(files, file{name: path.Join("licenses", module, entry.Name()), content: content, mode: 0o644})
		}
	}
	return files, nil
}
