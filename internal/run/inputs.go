package run

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/config"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// identity is what names a run. It is needed before the render, to wait for another run of the id.
type identity struct {
	id, namespace, sha string
	// label is the key of the run label.
	label string
	// uncommitted is set when the commit is Git's HEAD, and the base differs from it.
	uncommitted bool
}

func (i identity) selector() string { return i.label + "=" + i.id }

// replay holds sources so that they can be read more than once.
type replay []func() fn.Source

func newReplay(sources ...fn.Source) (replay, error) {
	var r replay
	for _, source := range sources {
		reader := source.Reader
		if info, err := os.Stat(source.Path); reader == nil && err == nil && info.Mode()&os.ModeNamedPipe != 0 {
			pipe, err := os.Open(source.Path)
			if err != nil {
				return nil, err
			}
			defer pipe.Close()
			reader = pipe
		}
		if reader == nil {
			r = append(r, func() fn.Source { return source })
			continue
		}
		const longest = 256 << 20
		content, err := io.ReadAll(io.LimitReader(reader, longest+1))
		if err == nil && len(content) > longest {
			err = errors.New("it is over 256 MiB: save it as a file")
		}
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", source.Path, err)
		}
		r = append(r, func() fn.Source { return fn.Source{Path: source.Path, Reader: bytes.NewReader(content)} })
	}
	return r, nil
}

func (r replay) sources() (sources []fn.Source) {
	for _, source := range r {
		sources = append(sources, source())
	}
	return sources
}

// readInputs settles the run's identity: flags and --set win over the config.
func (t *trial) readInputs(ctx context.Context) (err error) {
	written := manifest.New(v1alpha1.APIVersion, v1alpha1.KindQualification, "", "")
	if t.Config != nil {
		if t.config, err = newReplay(*t.Config); err != nil {
			return err
		}
		if written, err = load.Config(ctx, load.Source(t.config[0]())); err != nil {
			return err
		}
	}
	if t.base, err = newReplay(t.Base...); err != nil {
		return err
	}
	if t.kinds, err = newReplay(t.Kinds...); err != nil {
		return err
	}
	// Two ids must not share the config's one namespace.
	if t.ID != "" {
		written.Get("spec", "namespace").Delete()
	}
	for _, assignment := range t.Set {
		field, err := config.Set[v1alpha1.Qualification](written, assignment)
		if err != nil {
			return fmt.Errorf("--set: %w", err)
		}
		if flag := map[string]string{"metadata.name": t.ID, "spec.sourceSha": t.Sha}[field.Path()]; flag != "" && flag != field.String() {
			return fmt.Errorf("--set %s contradicts --id or --sha: give only one of them", field.Path())
		}
	}
	if _, err := hex.DecodeString(t.Sha); err != nil || !slices.Contains([]int{0, 40, 64}, len(t.Sha)) {
		return errors.New("--sha: write the commit in full, as `git rev-parse HEAD` prints it")
	}
	spec := written.Get("spec")
	t.rules, t.application = finding.Overrides{}, locateBase(ctx, t.Base)
	for id, severity := range spec.Get("rules").StringMap() {
		t.rules[id] = v1alpha1.Severity(severity)
	}
	maps.Copy(t.rules, t.Rules)
	// An id that is merely free now could be chosen by someone else too, whose run would then upgrade this one.
	t.id = cmp.Or(t.ID, written.Name(), "run-"+strings.ToLower(rand.Text()[:6]))
	t.namespace = cmp.Or(spec.Get("namespace").String(), v1alpha1.NamespaceOf(t.id))
	t.label = cmp.Or(spec.Get("keyPrefix").String(), v1alpha1.Group) + v1alpha1.RunLabelSuffix
	if err := t.validate(); err != nil {
		return err
	}
	if t.sha = cmp.Or(t.Sha, spec.Get("sourceSha").String()); t.sha == "" || t.sha == "REPLACE_ME" {
		t.sha, t.uncommitted, err = gitHead(ctx, t.Base)
	}
	return err
}

// CheckID refuses what cannot be a run's id.
func CheckID(id string) error {
	if len(validation.IsDNS1123Label(id)) > 0 {
		return fmt.Errorf("%q is not a run id: use up to 63 lower-case letters, digits and hyphens, such as pr-7", id)
	}
	return nil
}

func (i identity) validate() error {
	switch {
	case CheckID(i.id) != nil:
		return CheckID(i.id)
	case strings.HasPrefix(i.id, "system-"):
		return fmt.Errorf("%q is not a run id: it names a PriorityClass, and those that start with system- are Kubernetes' own", i.id)
	case len(validation.IsDNS1123Label(i.namespace)) > 0:
		return fmt.Errorf("%q is not a namespace's name: use up to 63 lower-case letters, digits and hyphens", i.namespace)
	case len(validation.IsQualifiedName(i.label)) > 0:
		return fmt.Errorf("spec.keyPrefix: %q is not a label's key: use a DNS name as the prefix", i.label)
	}
	return nil
}

// overrides are the user's, and those that give the config the run's identity and the live cluster.
func (t *trial) overrides() []string {
	return append(slices.Clone(t.Set),
		"metadata.name="+t.id, "spec.namespace="+t.namespace, "spec.sourceSha="+t.sha, "spec.inventoryFiles=null")
}
