package snapshot

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
)

// Filter says which objects to keep. SeeksStrays is called concurrently.
type Filter interface {
	Unread() Unread
	Wants(kind Kind, namespace, name string) bool
	// SeeksStrays reports whether an object that is not wanted is kept if it is OfRun.
	SeeksStrays() bool
	OfRun(objectLabels map[string]string) bool
}

// Read streams an export, and keeps the objects that the filter wants together
// with what the lists and their side files prove. The findings are notes.
func Read(ctx context.Context, sources []load.Source, filter Filter) (*State, []finding.Finding, error) {
	r := &reading{
		side: sideFiles{}, state: &State{Unread: filter.Unread(), shared: sharedNodes{}}, filled: map[string]bool{},
		spanning: map[string]bool{}, namespaces: map[string]map[string]bool{}, kinds: map[string][]Kind{},
	}
	slim := func(kind string) load.Slim {
		if kind == Node.Name {
			return new(slimNode)
		} else if filter.SeeksStrays() {
			return new(labelled)
		}
		return nil
	}
	var summary *load.Summary
	err := r.side.around(sources, func(lists []load.Source, skip load.Skip) (err error) {
		options := load.Options{Skip: []load.Skip{skip}, Slim: slim}
		summary, err = load.Scan(ctx, lists, options, func(raw *load.Raw) error { return r.add(raw, filter) })
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	r.state.shared = nil
	if r.state.Probes, err = r.side.probes(); err != nil {
		return nil, nil, err
	}
	r.addLists(summary.Lists)
	r.addOutcomes()
	r.addBlanks(summary.Blank)
	r.state.Gathered = summary.Gathered
	return r.state, summary.Findings, nil
}

// labelled is what tells whether an object is of the run.
type labelled struct {
	Metadata struct {
		load.Identity
		Created string            `json:"creationTimestamp,omitempty"`
		Labels  map[string]string `json:"labels"`
	} `json:"metadata"`
}

func (o *labelled) Parts() load.Parts {
	return load.Parts{Identity: &o.Metadata.Identity, Metadata: &o.Metadata}
}

// slimNode is what says where a pod may run, and whether the node is in order. The rest of its status is most of its size.
type slimNode struct {
	v1alpha1.TypeMeta
	labelled
	Spec   jsontext.Value `json:"spec,omitempty"`
	Status struct {
		Conditions jsontext.Value `json:"conditions,omitempty"`
	} `json:"status"`
}

func (n *slimNode) Parts() load.Parts {
	return load.Parts{Identity: &n.Metadata.Identity, Metadata: &n.Metadata, Spec: &n.Spec, Status: &n.Status}
}

func (r *reading) addSlimNode(raw *load.Raw) error {
	var node slimNode
	err := raw.Decode(&node)
	node.APIVersion, node.Kind = raw.APIVersion, raw.Kind
	o := manifest.FieldOf(node).Object()
	o.File = raw.File
	r.state.Add(o)
	return err
}

// reading is the state of one Read.
type reading struct {
	side  sideFiles
	state *State
	// filled has the stems of the files that gave an object or a list.
	filled map[string]bool
	// namespaces has those that objects were seen in, by directory and, under "", in all.
	namespaces map[string]map[string]bool
	// spanning has the directories in which some list holds several namespaces.
	spanning map[string]bool
	// kinds has those seen in each file. A list knows them only by name, which
	// does not tell a Service from Knative's.
	kinds map[string][]Kind
}

func (r *reading) add(raw *load.Raw, filter Filter) error {
	kind := NewKind(raw.APIVersion, raw.Kind)
	if r.note(raw.File, raw.Namespace); !slices.Contains(r.kinds[raw.File], kind) {
		r.kinds[raw.File] = append(r.kinds[raw.File], kind)
	}
	if raw.Newer {
		r.state.remove(key{kind, raw.Namespace, raw.Name})
	}
	wanted := kind == Discovery || kind.Group != v1alpha1.Group && filter.Wants(kind, raw.Namespace, raw.Name)
	if !wanted && kind == Node {
		return r.addSlimNode(raw)
	}
	// Somebody else's malformed object is not this check's business.
	ofRun := func() bool {
		var other labelled
		return raw.Decode(&other) == nil && filter.OfRun(other.Metadata.Labels)
	}
	if !wanted && (!filter.SeeksStrays() || !ofRun()) {
		r.state.Skipped++
		return nil
	}
	o, err := raw.Object()
	if err != nil {
		return err
	}
	if kind != Secret { // a Secret's say when it changed
		o.Get("metadata", "managedFields").Delete()
	}
	r.state.Add(o)
	return nil
}

func (r *reading) note(file, namespace string) {
	r.filled[stem(file)] = true
	if namespace == "" {
		return
	}
	for _, place := range []string{"", filepath.Dir(file)} {
		if r.namespaces[place] == nil {
			r.namespaces[place] = map[string]bool{}
		}
		r.namespaces[place][namespace] = true
	}
}

// reach works out where an export looked, from the namespaces of what it holds.
// kubectl reads one namespace or all, so a list with two has them all. One with
// none is taken to come from the same place as the files beside it.
func (r *reading) reach(file string, held []string) Reach {
	dir := filepath.Dir(file)
	switch declared := strings.Fields(r.side[filepath.Join(dir, ScopeFile)]); {
	case slices.Contains(declared, AllNamespaces), len(held) > 1:
		return nil
	case len(held) == 1:
		return held
	case len(declared) > 0:
		return declared
	case r.spanning[dir]:
		return nil
	}
	if len(r.namespaces[dir]) == 0 {
		dir = ""
	}
	return slices.Sorted(maps.Keys(r.namespaces[dir]))
}

func (r *reading) addLists(lists []load.List) {
	for _, list := range lists {
		r.note(list.File, "")
		for _, namespace := range list.Namespaces {
			r.note(list.File, namespace)
		}
		r.spanning[filepath.Dir(list.File)] = r.spanning[filepath.Dir(list.File)] || len(list.Namespaces) > 1
	}
	for _, list := range lists {
		// After NotFound, the list holds only the other names that were asked for.
		if len(r.side.outcomeOf(stem(list.File)).notFound) > 0 {
			continue
		}
		for _, kind := range r.listedKinds(list) {
			r.state.Listings = append(r.state.Listings, Listing{Kind: kind, Reach: r.reach(list.File, list.Namespaces)})
		}
	}
}

func (r *reading) listedKinds(list load.List) []Kind {
	switch {
	case list.ItemKind != "":
		return []Kind{NewKind(list.APIVersion, list.ItemKind)}
	case list.Count == 0:
		return []Kind{namedKind(list.File)}
	}
	var kinds []Kind
	for _, name := range list.Kinds {
		// The loader passes on an object only from the first file that holds it.
		kind := ParseKind(name)
		if i := slices.IndexFunc(r.kinds[list.File], func(seen Kind) bool { return seen.Name == name }); i >= 0 {
			kind = r.kinds[list.File][i]
		}
		kinds = append(kinds, kind)
	}
	return kinds
}

func (r *reading) addOutcomes() {
	for _, exportStem := range r.side.exports() {
		result, reach := r.side.outcomeOf(exportStem), r.reach(exportStem, nil)
		for _, listing := range result.notFound {
			listing.Reach = reach
			r.state.Listings = append(r.state.Listings, listing)
		}
		if result.failure == "" && len(result.notFound) == 0 && !r.filled[exportStem] && r.side.failedKind(exportStem).Recognized() {
			result.failure = "its file is missing or empty"
		}
		if result.failure != "" {
			r.state.Failures = append(r.state.Failures, Failure{
				Kind: r.side.failedKind(exportStem), Reach: reach, File: exportStem + CodeSuffix, Reason: result.failure,
			})
		}
		r.filled[exportStem] = true
	}
}

// addBlanks takes a file that is named for a kind and holds nothing for a
// failed export, so that --complete cannot turn it into an empty list.
func (r *reading) addBlanks(files []string) {
	for _, file := range files {
		// A file may also be named for an object, such as a node with a domain. A custom kind's is a plural and a group.
		if kind := namedKind(file); kind.Recognized() && !r.filled[stem(file)] &&
			(kind.Builtin() || kind.IsStandardRoute() || pluralAndGroup().MatchString(filepath.Base(file))) {
			r.state.Failures = append(r.state.Failures, Failure{
				Kind: kind, Reach: r.reach(file, nil), File: file, Reason: filepath.Base(file) + " holds no list",
			})
			r.filled[stem(file)] = true
		}
	}
}

var pluralAndGroup = text.Pattern(`^[A-Za-z0-9]+s\.`)
