package main

import (
	"fmt"

	"github.com/krm-harness/krm-harness/internal/admission/note"
)

const doubtsIntroduction = `<!-- Generated from internal/admission/note by "make generate". Do not edit. -->

# Why a proof says unknown

Each row is something that a [proof](prove.md) does not model or cannot see. It makes the workload that it applies to %[1]sunknown%[1]s,
in place of the verdicts in the last column. A word in braces stands for a name or a number.

| Id | The finding says | Fix | Usually replaces |
|---|---|---|---|
`

func doubtsPage() []byte {
	page := fmt.Appendf(nil, doubtsIntroduction, "`")
	overturns := map[note.Effect]string{note.MayFail: "`fits`, `at-risk`", note.MayDiffer: "any verdict", note.MayEase: "all but `fits`"}
	for _, d := range note.Catalogue {
		page = fmt.Appendf(page, "| `%s` | %s | %s | %s |\n", d.ID, cell(d.Message), cell(d.Fix), overturns[d.Effect])
	}
	return page
}
