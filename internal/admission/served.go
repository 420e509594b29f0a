package admission

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/admission/valid"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
)

// removals has the release that stopped serving each old API version, and the version that took its place. A key with a kind
// is for a version that Kubernetes still serves other kinds in.
var removals = map[string]struct {
	release inventory.Version
	use     string
}{
	"apps/v1beta1": {16, "apps/v1"}, "apps/v1beta2": {16, "apps/v1"},
	"extensions/v1beta1":                                                  {22, "networking.k8s.io/v1"},
	"networking.k8s.io/v1beta1 Ingress":                                   {22, "networking.k8s.io/v1"},
	"networking.k8s.io/v1beta1 IngressClass":                              {22, "networking.k8s.io/v1"},
	"admissionregistration.k8s.io/v1beta1 MutatingWebhookConfiguration":   {22, "admissionregistration.k8s.io/v1"},
	"admissionregistration.k8s.io/v1beta1 ValidatingWebhookConfiguration": {22, "admissionregistration.k8s.io/v1"},
	"apiextensions.k8s.io/v1beta1":                                        {22, "apiextensions.k8s.io/v1"},
	"apiregistration.k8s.io/v1beta1":                                      {22, "apiregistration.k8s.io/v1"},
	"certificates.k8s.io/v1beta1 CertificateSigningRequest":               {22, "certificates.k8s.io/v1"},
	"coordination.k8s.io/v1beta1 Lease":                                   {22, "coordination.k8s.io/v1"},
	"rbac.authorization.k8s.io/v1alpha1":                                  {23, "rbac.authorization.k8s.io/v1"},
	"rbac.authorization.k8s.io/v1beta1":                                   {22, "rbac.authorization.k8s.io/v1"},
	"scheduling.k8s.io/v1beta1 PriorityClass":                             {22, "scheduling.k8s.io/v1"},
	"storage.k8s.io/v1beta1 CSIDriver":                                    {22, "storage.k8s.io/v1"},
	"storage.k8s.io/v1beta1 CSINode":                                      {22, "storage.k8s.io/v1"},
	"storage.k8s.io/v1beta1 StorageClass":                                 {22, "storage.k8s.io/v1"},
	"storage.k8s.io/v1beta1 VolumeAttachment":                             {22, "storage.k8s.io/v1"},
	"storage.k8s.io/v1beta1 CSIStorageCapacity":                           {27, "storage.k8s.io/v1"},
	"autoscaling/v2beta1":                                                 {25, "autoscaling/v2"}, "autoscaling/v2beta2": {26,
		"autoscaling/v2"},
	"discovery.k8s.io/v1beta1": {25, "discovery.k8s.io/v1"}, "events.k8s.io/v1beta1": {25, "events.k8s.io/v1"},
	"node.k8s.io/v1beta1": {25, "node.k8s.io/v1"}, "policy/v1beta1": {25, "policy/v1"},
	"flowcontrol.apiserver.k8s.io/v1beta1": {26, "flowcontrol.apiserver.k8s.io/v1"},
	"flowcontrol.apiserver.k8s.io/v1beta2": {29, "flowcontrol.apiserver.k8s.io/v1"},
	"flowcontrol.apiserver.k8s.io/v1beta3": {32, "flowcontrol.apiserver.k8s.io/v1"},
}

// Inspect returns what the server refuses of each object by itself, and a finding for each unknown field of a workload.
func (s *Server) Inspect() (note.List, []finding.Finding) {
	notes, unknown := make([]note.List, len(s.objects)), make([][]finding.Finding, len(s.objects))
	manifest.Each(len(s.objects), func(i int) { notes[i], unknown[i] = s.inspect(s.objects[i]) })
	return slices.Concat(notes...), slices.Concat(unknown...)
}

func (s *Server) inspect(o *manifest.Object) (notes note.List, unknown []finding.Finding) {
	var found shape
	if found.walk(o.Get(), o.GoType()); found.unknown && o.Info().Builtin && o.Template() != nil {
		unknown = o.UnknownFields(finding.WorkloadUnknownField)
	}
	switch {
	case !isApplied(o) || s.noteRemoved(&notes, o):
	case len(found.mistyped) > 0 && !o.Get("sops").Exists():
		notes = found.mistyped
	default:
		s.judge(&notes, o, false, false)
		s.noteUnserved(&notes, o)
		s.noteChange(&notes, o)
		if o.Template() == nil && len(notes.With(note.Refused)) == 0 && !s.accepts(o, false) {
			for _, problem := range valid.Object(o, s.version) {
				notes.Doubt(note.Invalid, o, "it", problem)
			}
		}
	}
	return notes, unknown
}

// noteRemoved refuses an object in an API version that the cluster no longer serves, and reports whether it did.
func (s *Server) noteRemoved(notes *note.List, o *manifest.Object) bool {
	removal := cmp.Or(removals[o.APIVersion()+" "+o.Kind()], removals[o.APIVersion()])
	// The group of a custom kind has a dot.
	if !o.Info().Builtin && !strings.Contains(o.Group(), ".") && removal.release == 0 {
		notes.Refuse(o, "Kubernetes has no kind "+o.Kind()+" in "+o.APIVersion(), "correct its kind or its apiVersion")
		return true
	}
	// A workload's is an error of its own.
	if removal.release == 0 || s.version < removal.release || o.Template() != nil {
		return false
	}
	fix := "set apiVersion: " + removal.use + ", and the fields that it needs"
	if o.Kind() == "PodSecurityPolicy" {
		fix = "remove it, and label the namespace with a Pod Security level"
	}
	notes.Refuse(o, fmt.Sprintf("Kubernetes %s does not serve %s, which was removed in %s", s.version, o.APIVersion(), removal.release), fix)
	return true
}

// noteUnserved holds a custom resource to the versions that its CRD among the manifests serves, or else the cluster.
func (s *Server) noteUnserved(notes *note.List, o *manifest.Object) {
	if write := s.dryRuns[dryRunKey{o.Ref(), false}]; o.Info().Builtin || write != nil && write.Missing == nil && write.Skipped == "" {
		return
	}
	kind := schema.GroupKind{Group: o.Group(), Kind: o.Kind()}
	versions, known := s.served[kind]
	switch {
	case !known && len(s.inv.Kinds) > 0 && s.dryRuns[dryRunKey{o.Ref(), false}] == nil:
		notes.Doubt(note.KindUnserved, o, kind)
	case len(versions) > 0 && !slices.Contains(versions, path.Base(o.APIVersion())):
		notes.Refuse(o, fmt.Sprintf("the server refuses it: %s is served in %s, and not in %s", kind, text.List(versions),
			path.Base(o.APIVersion())), "set apiVersion: "+o.Group()+"/"+versions[0]+", and the fields that it needs")
	}
}

// shape is what a walk over an object finds by its Go type.
type shape struct {
	// mistyped refuses each value that the server cannot read into its field, such as 8080 where a string belongs.
	mistyped note.List
	// unknown is set if the type lacks one of the fields.
	unknown bool
}

func (s *shape) walk(f *manifest.Field, t reflect.Type) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	// Flux has yet to substitute a variable.
	if !f.Exists() || strings.Contains(f.String(), "${") {
		return
	}
	var right bool
	want, fix := "a whole number", "write it as a number, without quotes"
	switch kind := t.Kind(); {
	case kind == reflect.Struct && !f.IsMap() && reflect.PointerTo(t).Implements(unmarshaler):
		// A type that reads itself takes several forms.
		return
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		right, want, fix = len(f.Decode(new([]byte))) == 0, "base64", "encode the value, or move a Secret's to stringData"
	case kind == reflect.String:
		_, right = f.Scalar().(string)
		want, fix = "a string", "put the value in quotes"
	case kind == reflect.Bool:
		_, right = f.Scalar().(bool)
		want, fix = "true or false", "write it without quotes"
	case kind == reflect.Slice:
		right, want, fix = f.IsList(), "a list", "check its dashes and its indentation"
		for _, item := range f.Items() {
			s.walk(item, t.Elem())
		}
	case kind == reflect.Struct, kind == reflect.Map:
		right, want, fix = f.IsMap(), "a mapping", "check its dashes and its indentation"
		for _, entry := range f.Entries() {
			if kind == reflect.Map {
				s.walk(entry, t.Elem())
			} else if inner := manifest.FieldType(t, entry.Key()); inner != nil {
				s.walk(entry, inner)
			} else {
				s.unknown = true
			}
		}
	default:
		_, whole := f.Scalar().(int64)
		_, number := f.Scalar().(float64)
		right = whole || number
	}
	if !right {
		s.mistyped.Refuse(f.Object(), fmt.Sprintf("the server refuses it: %s must be %s", f.Path(), want), fix)
	}
}

var unmarshaler = reflect.TypeFor[json.Unmarshaler]()
