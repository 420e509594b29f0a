package load

import (
	"bytes"
	"hash/maphash"
	"io"
	"math"
	"os"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

// A digest stands for an object's content as the API server would get it,
// whatever the format, key order and comments. Comparing digests finds the
// duplicates among a million pods without keeping one. The seed differs in
// each process, so no input can be made to collide.
var seed = maphash.MakeSeed()

// The digests that values of each sort start from.
const (
	digestNull uint64 = iota + 1
	digestTrue
	digestFalse
	digestInt
	digestFloat
	digestMapping
	digestSequence
)

// combine depends on the order of its arguments.
func combine(a, b uint64) uint64 {
	h := (a*0x9e3779b97f4a7c15 ^ b) * 0xbf58476d1ce4e5b9
	return h ^ h>>29
}

func (r *Raw) identity() uint64 {
	return maphash.Comparable(seed, [...]string{manifest.GroupOf(r.APIVersion), r.Kind, r.Namespace, r.Name})
}

// sighting is the first object of an identity. It has no pointer for the garbage collector to follow.
type sighting struct {
	// content is its digest or, with a size, its offset in the file. A digest takes a second
	// pass, so it is put off where the text can be read again if a duplicate turns up.
	content          uint64
	size, file, line int32
	apiVersion       uint32
	// uid is a hash, or 0. version is the resourceVersion, or 0.
	uid, version uint64
}

func (r *Raw) sighting(file int) sighting {
	s := sighting{file: int32(file), line: int32(r.Line), apiVersion: uint32(maphash.String(seed, r.APIVersion))}
	if s.version, _ = strconv.ParseUint(r.version, 10, 64); r.uid != "" {
		s.uid = maphash.String(seed, r.uid)
	}
	if r.inFile {
		s.content, s.size = uint64(r.offset), int32(len(r.text))
	} else {
		s.content = r.digest()
	}
	return s
}

func (s sighting) equals(r *Raw, path string) bool {
	if s.size > 0 {
		file, err := os.Open(path)
		if err != nil {
			return false
		}
		defer file.Close()
		s.content = jsonDigest(jsontext.NewDecoder(io.NewSectionReader(file, int64(s.content), int64(s.size))))
	}
	return s.content == r.digest() && s.apiVersion == uint32(maphash.String(seed, r.APIVersion))
}

// validated spares a second check of text that has been read once.
var validated = jsontext.AllowDuplicateNames(true)

func (r *Raw) digest() uint64 {
	if r.node == nil {
		return jsonDigest(jsontext.NewDecoder(bytes.NewBuffer(r.text), validated))
	}
	return nodeDigest(r.node, true)
}

// isTypeKey reports whether the key is one that a typed list leaves out of its items.
func isTypeKey(key string) bool { return key == "apiVersion" || key == "kind" }

// jsonDigest is nodeDigest for the next value of valid JSON.
func jsonDigest(decoder *jsontext.Decoder) uint64 {
	token, _ := decoder.ReadToken()
	var sum uint64
	switch token.Kind() {
	case '"':
		return maphash.String(seed, token.String())
	case '{':
		for decoder.PeekKind() == '"' {
			name, _ := decoder.ReadToken()
			key := name.String()
			if entry := combine(maphash.String(seed, key), jsonDigest(decoder)); decoder.StackDepth() > 1 || !isTypeKey(key) {
				sum += entry
			}
		}
		sum = combine(digestMapping, sum)
	case '[':
		for sum = digestSequence; decoder.PeekKind() != ']' && decoder.PeekKind() != 0; {
			sum = combine(sum, jsonDigest(decoder))
		}
	default:
		return nodeDigest(&yaml.Node{Kind: yaml.ScalarNode, Value: token.String()}, false)
	}
	_, _ = decoder.ReadToken()
	return sum
}

func nodeDigest(node *yaml.Node, isObject bool) uint64 {
	switch node.Kind {
	case yaml.MappingNode:
		var sum uint64
		for i := 0; i < len(node.Content); i += 2 {
			if key := node.Content[i].Value; !isObject || !isTypeKey(key) {
				sum += combine(maphash.String(seed, key), nodeDigest(node.Content[i+1], false))
			}
		}
		return combine(digestMapping, sum)
	case yaml.SequenceNode:
		chain := digestSequence
		for _, element := range node.Content {
			chain = combine(chain, nodeDigest(element, false))
		}
		return chain
	}
	switch value := manifest.ScalarOf(node).(type) {
	case string:
		return maphash.String(seed, value)
	case int64:
		return combine(digestInt, uint64(value))
	case float64:
		if value == math.Trunc(value) && math.Abs(value) < 1<<53 {
			return combine(digestInt, uint64(int64(value)))
		}
		return combine(digestFloat, math.Float64bits(value))
	case bool:
		if value {
			return digestTrue
		}
		return digestFalse
	}
	return digestNull
}
