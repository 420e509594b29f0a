package drift

import (
	"cmp"
	"path"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/krm-harness/krm-harness/internal/image"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/quantity"
	"github.com/krm-harness/krm-harness/internal/redact"
)

// untypedQuantities are the keys that hold a quantity in custom kinds too.
var untypedQuantities = []string{"cpu", "memory", "storage", "ephemeral-storage", "size", "sizeLimit"}

func sameScalar(want, got *manifest.Field, s shape) bool {
	a, b := want.String(), got.String()
	switch {
	case s.goType == quantityType, s.goType == nil && slices.Contains(untypedQuantities, s.key):
		return a == b || sameQuantity(a, b)
	case !s.entry && (s.key == "image" || s.key == "reference"):
		return a == b || sameImage(a, b)
	case s.entry && s.holder == "binaryData":
		return sameText(redact.Decode(a), redact.Decode(b))
	case s.goType == intOrStringType, s.goType != nil && s.goType.Kind() == reflect.String:
		return sameText(a, b)
	}
	x, isText := want.Scalar().(string)
	if y, alsoText := got.Scalar().(string); isText && alsoText {
		return sameText(x, y) || sameDuration(x, y)
	}
	return number(want.Scalar()) == number(got.Scalar())
}

// sameText allows for the export having hidden the password of a URL.
func sameText(want, got string) bool { return want == got || redact.URLs(want) == got }

// number makes 2 and 2.0 one value, as JSON does.
func number(value any) any {
	if x, ok := value.(float64); ok && x == float64(int64(x)) {
		return int64(x)
	}
	return value
}

func sameQuantity(a, b string) bool {
	x, errX := quantity.Parse(a)
	y, errY := quantity.Parse(b)
	// The server rounds up to thousandths.
	x.RoundUp(resource.Milli)
	y.RoundUp(resource.Milli)
	return errX == nil && errY == nil && x.Cmp(y) == 0
}

// sameDuration allows for controllers that write 1h back as 1h0m0s.
func sameDuration(want, got string) bool {
	parsed, err := time.ParseDuration(want)
	return err == nil && parsed.String() == got
}

// sameVersion lets a digest decide, and else the tag, after which a webhook may have put a digest.
func sameVersion(want, got string) bool {
	_, wantTag, wantDigest := image.Split(want)
	_, gotTag, gotDigest := image.Split(got)
	if wantDigest != "" {
		return wantDigest == gotDigest
	}
	return cmp.Or(wantTag, "latest") == cmp.Or(gotTag, "latest")
}

func sameImage(want, got string) bool {
	return image.Repository(want) == image.Repository(got) && sameVersion(want, got)
}

// SameBuild reports whether two images can be one build, if a webhook sent the
// pod to a mirror or replaced its tag by a digest.
func SameBuild(want, got string) bool {
	_, _, wantDigest := image.Split(want)
	_, gotTag, gotDigest := image.Split(got)
	resolved := wantDigest == "" && gotTag == "" && gotDigest != ""
	return path.Base(image.Repository(want)) == path.Base(image.Repository(got)) && (resolved || sameVersion(want, got))
}
