package load

import (
	"bytes"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
)

const (
	maxObjectBytes = manifest.MaxObjectBytes
	// An object does not show that it carries an inventory until it has been
	// read, so without a ceiling an endless one would take all memory.
	maxCarrierBytes = 256 << 20
	maxManifests    = 50_000
	maxNodes        = 20_000
	maxPods         = 1_000_000
	maxProblems     = 100
)

// inventoryAnnotation marks a ConfigMap whose values are exports.
const inventoryAnnotation = v1alpha1.Group + "/inventory"

// IsCarrier reports whether an object is an Inventory, or a ConfigMap whose values are exports.
func IsCarrier(o *manifest.Object) bool {
	return o.Kind() == v1alpha1.KindInventory && o.Group() == v1alpha1.Group ||
		o.Is("ConfigMap") && o.Get("metadata", "annotations", inventoryAnnotation).Node() != nil
}

// mayHoldCarrier spares us parsing an oversized text only to refuse it.
func mayHoldCarrier(text []byte) bool { return bytes.Contains(text, []byte(v1alpha1.Group)) }

var dataKey = text.Pattern(`\b(data|binaryData)["']?\s*:`)

// carrierAhead reports whether the oversized object at an index of rest may be
// a carrier. It reads on only for a ConfigMap, whose data often comes before its annotations.
func (in *input) carrierAhead(start int) bool {
	if mayHoldCarrier(in.rest()[start:]) {
		return true
	}
	found := false
	if dataKey().Match(in.rest()[start : start+glanceBytes]) {
		in.lookAhead(func(ahead *input) {
			ahead.source = io.LimitReader(ahead.source, maxCarrierBytes)
			_, _ = io.CopyN(io.Discard, ahead.source, int64(start)) // these are in memory
			found = ahead.skipPast([]byte(v1alpha1.Group))
		})
	}
	return found
}

// nestsTooDeep holds valid JSON to a lower limit than the decoder's own.
func nestsTooDeep(text []byte) bool {
	if bytes.Count(text, []byte("{"))+bytes.Count(text, []byte("[")) <= manifest.MaxDepth {
		return false
	}
	for decoder := jsontext.NewDecoder(bytes.NewBuffer(text), validated); decoder.StackDepth() <= manifest.MaxDepth; {
		if _, err := decoder.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

func tooLarge(line int) *problem {
	return finding.LimitPassed(line,
		fmt.Sprintf("an object is larger than the limit of %d MiB (%d MiB for one that carries an inventory)",
			maxObjectBytes>>20, maxCarrierBytes>>20),
		"split it up; if it is a list, write it as JSON or as block YAML")
}

// census holds a read to the limits on numbers of objects.
type census struct{ manifests, nodes, pods int }

func (c *census) add(p purpose, r *Raw) *problem {
	count, limit, noun, fix := &c.manifests, maxManifests, "manifests", "pass fewer at a time"
	switch core := r.APIVersion == "v1"; {
	case core && r.Kind == "Node" && p != forManifests:
		count, limit, noun, fix = &c.nodes, maxNodes, "nodes", "export one cluster, or only some of its nodes"
	case core && r.Kind == "Pod" && p == forExports:
		count, limit, noun, fix = &c.pods, maxPods, "pods", "export one cluster, without its finished pods"
	case p == forExports:
		return nil
	}
	if *count++; *count <= limit {
		return nil
	}
	return finding.LimitPassed(r.Line, fmt.Sprintf("the input has more than the limit of %s %s", withCommas(limit), noun), fix).In(r.File)
}

func withCommas(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", withCommas(n/1000), n%1000)
}
