package load

import (
	"bytes"
	"runtime"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// A long list is cut between its items, and the runs are scanned side by side. A cut is only a guess, made where the text
// looks as it does between two items. It counts once the run before it has proved to be whole objects that end there.

const runBytes = 256 << 10

// itemRun is the text from the end of one item to a cut, and the plain objects that it starts with.
type itemRun struct {
	text  []byte
	items []*jsonItem
	// gaps has the length of what stands before each item.
	gaps []int
}

// itemsAhead passes on the plain objects that follow an item, and leaves whatever else there is to value.
func (j *jsonReader) itemsAhead(parent *list) {
	if j.in.offset < j.guessedTo {
		return
	}
	for {
		start, ahead := j.in.offset, j.in.fill(2*min(runtime.GOMAXPROCS(0), 8)*runBytes)
		runs := cutRuns(ahead)
		var scanning sync.WaitGroup
		for i := range runs {
			scanning.Go(func() { j.scanRun(&runs[i], parent.itemKind()) })
		}
		scanning.Wait()
		for _, run := range runs {
			end := j.in.offset + int64(len(run.text))
			for i, item := range run.items {
				j.in.skip(run.gaps[i])
				j.pass(item, parent)
			}
			if j.in.offset != end {
				break
			}
		}
		// Where guesses fail, they are not made again for the same text.
		if j.guessedTo = start + int64(len(ahead)); j.in.offset-start <= int64(len(ahead)/2) {
			j.restart(j.decoder.StackDepth(), "{}")
			return
		}
	}
}

// cutRuns cuts where the text is as it starts, from the comma to the first key of the next item.
func cutRuns(text []byte) (runs []itemRun) {
	seam := text[:bytes.IndexByte(text[:min(len(text), 256)], ':')+1]
	for len(text) > runBytes {
		next := bytes.Index(text[runBytes:], seam)
		if next < 0 {
			break
		}
		runs, text = append(runs, itemRun{text: text[:runBytes+next]}), text[runBytes+next:]
	}
	return append(runs, itemRun{text: text})
}

func (j *jsonReader) scanRun(run *itemRun, kind string) {
	var decoder jsontext.Decoder
	for rest := run.text; ; {
		afterComma, follows := bytes.CutPrefix(rest[indentOf(rest):], []byte{','})
		object, item := afterComma[indentOf(afterComma):], new(jsonItem)
		if decoder.Reset(bytes.NewBuffer(object)); !follows || !hasPrefix(object, "{") ||
			item.scan(&decoder, j.options.Slim, kind) != nil || !j.isPlain(item) {
			return
		}
		run.items, run.gaps, rest = append(run.items, item), append(run.gaps, len(rest)-len(object)), object[item.size:]
	}
}
