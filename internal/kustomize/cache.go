package kustomize

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// Cache holds builds by a digest of what they read. It is safe for concurrent use, and a nil one holds nothing.
type Cache struct {
	// Kustomize builds one directory at a time anyway, so the lock is held throughout a build.
	mu     sync.Mutex
	builds map[string][]*yaml.Node
}

func (c *Cache) build(b *Build) (nodes []*yaml.Node) {
	if c == nil || len(b.problems) > 0 {
		for _, res := range b.run(b.top) {
			nodes = append(nodes, res.YNode())
		}
		return nodes
	}
	key := b.digest()
	c.mu.Lock()
	built, ok := c.builds[key]
	if !ok {
		if built = (*Cache)(nil).build(b); c.builds == nil {
			c.builds = map[string][]*yaml.Node{}
		}
		if len(b.problems) == 0 && b.ctx.Err() == nil {
			c.builds[key] = built
		}
	}
	c.mu.Unlock()
	for _, node := range built {
		nodes = append(nodes, yaml.CopyYNode(node))
	}
	return nodes
}

// digest covers every file that the build will read, by its path from the top.
func (b *Build) digest() string {
	top, _ := RealPath(b.top) // it has been inspected
	sum := sha256.New()
	add := func(path string, content []byte) {
		relative, _ := filepath.Rel(top, path)
		fmt.Fprintf(sum, "%q %d %s", relative, len(content), content)
	}
	for _, path := range slices.Sorted(maps.Keys(b.prepared)) {
		add(path, b.prepared[path])
	}
	for _, path := range slices.Sorted(maps.Keys(b.verbatim)) {
		content, err := os.ReadFile(path)
		add(path, fmt.Append(content, err))
	}
	return string(sum.Sum(nil))
}
