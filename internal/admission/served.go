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

// noteMistyped refuses an object with a value that the server cannot read into its field, such as 8080 where a string belongs,
// and reports whether it did.
func noteMistyped(notes *note.List, f *manifest.Field, t reflect.Type) (found bool) {
	for t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	// A type that reads itself takes several forms, and Flux has yet to substitute a variable.
	if t == nil || !f.Exists() || reflect.PointerTo(t).Implements(unmarshaler) || strings.Contains(f.String(), "${") {
		return false
	}
	var right bool
	want, fix := "a whole number", "write it as a number, without quotes"
	switch value := f.Scalar(); {
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		right, want, fix = len(f.Decode(new([]byte))) == 0, "base64", "encode the value, or move a Secret's to stringData"
	case t.Kind() == reflect.String:
		_, right = value.(string)
		want, fix = "a string", "put the value in quotes"
	case t.Kind() == reflect.Bool:
		_, right = value.(bool)
		want, fix = "true or false", "write it without quotes"
	case t.Kind() == reflect.Slice:
		right, want, fix = f.IsList(), "a list", "check its dashes and its indentation"
		for _, item := range f.Items() {
			found = noteMistyped(notes, item, t.Elem()) || found
		}
	case t.Kind() == reflect.Struct, t.Kind() == reflect.Map:
		right, want, fix = f.IsMap(), "a mapping", "check its dashes and its indentation"
		for _, entry := range f.Entries() {
			inner := manifest.FieldType(t, entry.Key())
			if t.Kind() == reflect.Map {
				inner = t.Elem()
			}
			found = noteMistyped(notes, entry, inner) || found
		}
	default:
		_, whole := value.(int64)
		_, number := value.(float64)
		right = whole || number
	}
	if !right {
		notes.Refuse(f.Object(), fmt.Sprintf("the server refuses it: %s must be %s", f.Path(), want), fix)
	}
	return found || !right
}

var unmarshaler = reflect.TypeFor[json.Unmarshaler]()
