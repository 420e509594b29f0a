package admission

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// defaultLimitRange completes a LimitRange as the API server does when it stores one.
func defaultLimitRange(r corev1.LimitRange) corev1.LimitRange {
	for i := range r.Spec.Limits {
		if item := &r.Spec.Limits[i]; item.Type == corev1.LimitTypeContainer {
			item.Default = inventory.Fill(item.Default, item.Max)
			item.DefaultRequest = inventory.Fill(inventory.Fill(item.DefaultRequest, item.Default), item.Min)
		}
	}
	return r
}

func (d *Defaults) rangesIn(namespace string) []corev1.LimitRange {
	first, _ := slices.BinarySearchFunc(d.LimitRanges, namespace+"/", func(r corev1.LimitRange, prefix string) int {
		return strings.Compare(r.Namespace+"/", prefix)
	})
	end := first
	for end < len(d.LimitRanges) && d.LimitRanges[end].Namespace == namespace {
		end++
	}
	return d.LimitRanges[first:end]
}

func applyLimitRange(pod *corev1.Pod, r corev1.LimitRange) {
	requests, limits := corev1.ResourceList{}, corev1.ResourceList{}
	for _, item := range r.Spec.Limits {
		if item.Type == corev1.LimitTypeContainer {
			maps.Copy(requests, item.DefaultRequest)
			maps.Copy(limits, item.Default)
		}
	}
	for _, c := range containers(pod) {
		c.Resources.Requests = inventory.Fill(c.Resources.Requests, requests)
		c.Resources.Limits = inventory.Fill(c.Resources.Limits, limits)
	}
}

// ambiguous reports whether the workload's pod depends on which LimitRange the
// server applies first, which is not defined.
func (d *Defaults) ambiguous(w *workload.Workload) bool {
	ranges := d.rangesIn(w.Namespace)
	if len(ranges) < 2 {
		return false
	}
	usual, _ := d.Pod(w)
	for i := range ranges {
		reordered := *d
		reordered.LimitRanges = slices.Concat(ranges[i:], ranges[:i])
		if other, _ := reordered.Pod(w); !equality.Semantic.DeepEqual(usual.Spec, other.Spec) {
			return true
		}
	}
	return false
}

func limitRangeProblems(pod *corev1.Pod, r corev1.LimitRange) []string {
	var problems []string
	check := func(who string, has corev1.ResourceRequirements, item corev1.LimitRangeItem) {
		found := slices.Concat(belowMinimum(has, item.Min), aboveMaximum(has, item.Max), aboveRatio(has, item.MaxLimitRequestRatio))
		for _, problem := range found {
			problems = append(problems, fmt.Sprintf("LimitRange %s: %s %s", r.Name, who, problem))
		}
	}
	for _, item := range r.Spec.Limits {
		switch item.Type {
		case corev1.LimitTypeContainer:
			for _, c := range containers(pod) {
				check("container "+c.Name, c.Resources, item)
			}
		case corev1.LimitTypePod:
			options := resourcehelper.PodResourcesOptions{ExcludeOverhead: true}
			check("the pod", corev1.ResourceRequirements{
				Requests: resourcehelper.PodRequests(pod, options), Limits: resourcehelper.PodLimits(pod, options),
			}, item)
		}
	}
	return problems
}

func belowMinimum(has corev1.ResourceRequirements, minima corev1.ResourceList) []string {
	var problems []string
	for _, name := range names(minima) {
		minimum := minima[name]
		request, requested := has.Requests[name]
		switch limit, limited := has.Limits[name]; {
		case !requested:
			problems = append(problems, fmt.Sprintf("has no %s request, and the minimum is %s", name, &minimum))
		case request.Cmp(minimum) < 0:
			problems = append(problems, fmt.Sprintf("requests %s %s, below the minimum of %s", &request, name, &minimum))
		case limited && limit.Cmp(minimum) < 0:
			problems = append(problems, fmt.Sprintf("has a %s limit of %s, below the minimum of %s", name, &limit, &minimum))
		}
	}
	return problems
}

func aboveMaximum(has corev1.ResourceRequirements, maxima corev1.ResourceList) []string {
	var problems []string
	for _, name := range names(maxima) {
		maximum, request := maxima[name], has.Requests[name]
		switch limit, limited := has.Limits[name]; {
		case !limited:
			problems = append(problems, fmt.Sprintf("has no %s limit, and the maximum is %s", name, &maximum))
		case limit.Cmp(maximum) > 0:
			problems = append(problems, fmt.Sprintf("has a %s limit of %s, above the maximum of %s", name, &limit, &maximum))
		case request.Cmp(maximum) > 0:
			problems = append(problems, fmt.Sprintf("requests %s %s, above the maximum of %s", &request, name, &maximum))
		}
	}
	return problems
}

func aboveRatio(has corev1.ResourceRequirements, ratios corev1.ResourceList) []string {
	var problems []string
	for _, name := range names(ratios) {
		ratio, request, limit := ratios[name], has.Requests[name], has.Limits[name]
		switch {
		case request.IsZero() || limit.IsZero():
			problems = append(problems, fmt.Sprintf("needs both a %s request and a limit, since their ratio is bounded", name))
		case float64(limit.MilliValue())/float64(request.MilliValue())*1000 > float64(ratio.MilliValue()):
			problems = append(problems, fmt.Sprintf("has a %s limit of %s, more than %s times its request of %s", name, &limit, &ratio, &request))
		}
	}
	return problems
}
