package inventory

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/krm-harness/krm-harness/internal/quantity"
)

// Amounts are resources as the scheduler counts them: CPU in thousandths, and
// the others in whole units, rounded up.
type Amounts map[corev1.ResourceName]int64

// Most is the largest amount. Larger ones are cut down to it, so that no sum overflows.
const Most = 1 << 60

// Add returns the sum of two amounts, or Most.
func Add(a, b int64) int64 { return min(a+b, Most) }

// Times returns n times an amount, or Most.
func Times(amount int64, n int) int64 {
	if n > 0 && amount > Most/int64(n) {
		return Most
	}
	return amount * int64(n)
}

func isCPU(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceRequestsCPU || name == corev1.ResourceLimitsCPU
}

// AmountOf converts one quantity of a resource.
func AmountOf(name corev1.ResourceName, quantity resource.Quantity) int64 {
	scale, units := resource.Scale(0), 1.0
	if isCPU(name) {
		scale, units = resource.Milli, 1000
	}
	switch {
	case quantity.Sign() <= 0:
		return 0
	case quantity.AsApproximateFloat64()*units >= Most:
		return Most
	}
	return quantity.ScaledValue(scale)
}

// IsFractional reports whether AmountOf has to round a quantity up to a whole unit.
func IsFractional(name corev1.ResourceName, quantity resource.Quantity) bool {
	return !isCPU(name) && quantity.CmpInt64(AmountOf(name, quantity)) < 0
}

// AmountsOf converts a list of quantities.
func AmountsOf(list corev1.ResourceList) Amounts {
	amounts := make(Amounts, len(list))
	for name, quantity := range list {
		amounts[name] = AmountOf(name, quantity)
	}
	return amounts
}

// Format writes an amount of a resource as a quantity.
func Format(name corev1.ResourceName, amount int64) string {
	inBytes := strings.HasSuffix(string(name), "memory") || strings.HasSuffix(string(name), "storage") ||
		strings.Contains(string(name), "hugepages-")
	switch {
	case isCPU(name):
		return resource.NewMilliQuantity(amount, resource.DecimalSI).String()
	case inBytes && amount%1024 == 0:
		return resource.NewQuantity(amount, resource.BinarySI).String()
	case inBytes:
		return resource.NewQuantity(amount, resource.DecimalSI).String()
	}
	return strconv.FormatInt(amount, 10)
}

// String returns NAME=QUANTITY,NAME=QUANTITY for the amounts that are not zero.
func (a Amounts) String() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(a)) {
		if a[name] != 0 {
			pairs = append(pairs, string(name)+"="+Format(name, a[name]))
		}
	}
	return strings.Join(pairs, ",")
}

// ParseResources reads what Amounts.String wrote.
func ParseResources(written string) (corev1.ResourceList, error) {
	list := corev1.ResourceList{}
	for name, value := range Labels(written).all {
		parsed, err := quantity.Parse(value)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		list[corev1.ResourceName(name)] = parsed
	}
	return list, checkResources(list)
}

func checkResources(list corev1.ResourceList) error {
	for _, name := range slices.Sorted(maps.Keys(list)) {
		if quantity := list[name]; quantity.Sign() < 0 {
			return fmt.Errorf("%s: %s is negative", name, &quantity)
		}
		if strings.ContainsAny(string(name), separators) {
			return fmt.Errorf("%q is not the name of a resource", name)
		}
	}
	return nil
}
