package load

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/text"
)

const (
	logsStart     = "==== START logs for "
	fixStdoutOnly = "export again with -o json or -o yaml, and redirect only standard output to the file"
)

var (
	klogLine    = text.Pattern(`^[IWE]\d{4} \d\d:\d\d:\d\d`)
	tableHeader = text.Pattern(`^(NAMESPACE|NAME|LAST SEEN)[ \t]+[A-Z][-A-Z ()\t]*`)
	jsonStart   = text.Pattern(`^(\[\s*)?\{\s*["}]`)
)

func isKubectlWarning(line []byte) bool {
	return hasPrefix(line, "Warning: ") || hasPrefix(line, "WARNING: ") || hasPrefix(line, "No resources found") ||
		len(line) > 1 && line[1]-'0' <= 9 && klogLine().Match(line)
}

func isKubectlError(line []byte) bool {
	return hasPrefix(line, "Error from server") || hasPrefix(line, "error: ") ||
		hasPrefix(line, "The connection to the server") || hasPrefix(line, "Unable to connect to the server")
}

func isDocumentMarker(line []byte) bool {
	return (hasPrefix(line, "---") || hasPrefix(line, "...")) && (len(line) == 3 || line[3] <= ' ')
}

// endsDocument reports whether the line cannot belong to the YAML document before it.
func endsDocument(line []byte) bool {
	return isDocumentMarker(line) || hasPrefix(line, byteOrderMark) || hasPrefix(line, logsStart) || isKubectlWarning(line) ||
		isKubectlError(line)
}

// notData names the output of kubectl that is no export.
func notData(line []byte) (message, fix string) {
	switch {
	case isKubectlError(line):
		return "holds an error message from kubectl, so the export failed", "remove the cause of the failure, and export again"
	case tableHeader().Match(line):
		return "holds kubectl's table, not JSON or YAML", fixStdoutOnly
	case hasPrefix(line, "Name:   "):
		return "holds the output of kubectl describe, not JSON or YAML", "use kubectl get with -o json or -o yaml"
	case bytes.IndexByte(line[:min(len(line), 4)], 0) >= 0:
		return "starts with a zero byte, as binary data, UTF-32 and UTF-16 without a byte order mark do", "save the file as UTF-8"
	}
	return "", ""
}

// open starts on a stream. file, if not nil, has the same bytes.
func (r *reader) open(name string, source io.Reader, file io.ReaderAt) *input {
	if r.window == nil {
		r.window = make([]byte, 0, readSize)
	}
	in := &input{ctx: r.ctx, source: source, file: file, buf: r.window, line: 1}
	if progress := r.progress; progress != nil {
		in.progress = func(offset int64) { progress.Read(name, offset) }
	}
	in.decode()
	return in
}

// readStream reads all the documents of a file or stream.
func (r *reader) readStream(name string, in *input, optional bool) {
	defer in.close()
	r.file = fileState{name: name, optional: optional}
	if r.dump != nil {
		r.file.implied = r.dump.typeOf(name)
	}
	s := stream{reader: r, in: in, yaml: yamlReader{reader: r, in: in}}
	p := s.documents()
	s.yaml.drain()
	if in.err != nil {
		p = finding.Unreadable(in.err) // whatever else went wrong followed from it
	}
	if p != nil {
		r.failHere(p)
	}
	switch {
	case len(r.file.foreign) > 0:
		r.skipFile(name, "it holds no Kubernetes objects")
	case !r.file.used && r.purpose == forExports:
		r.skipFile(name, "it is empty")
	}
	if !r.file.used && r.dump == nil {
		r.blank = append(r.blank, name)
	}
}

// stream tells the documents of a text from each other, and from what people
// and tools leave between them.
type stream struct {
	*reader
	in   *input
	yaml yamlReader
	// comments has the lines since the first comment after the last document.
	comments []byte
	warned   bool
}

func (s *stream) documents() *problem {
	for s.ctx.Err() == nil && len(s.in.fill(1)) > 0 {
		if p := s.step(s.in.lineStart()); p != nil {
			return p
		}
	}
	return nil
}

// step reads a document, or one thing between documents.
func (s *stream) step(line []byte) *problem {
	indent := indentOf(line)
	switch content := line[indent:]; {
	case hasPrefix(content, byteOrderMark):
		s.in.skip(indent + len(byteOrderMark))
	case isDocumentMarker(line):
		s.in.skip(len("---"))
	case len(content) == 0:
		s.skipBlank(len(line))
	case content[0] == '#':
		return s.keepComment(indent)
	case hasPrefix(line, logsStart):
		return s.skipLogs(line)
	case hasPrefix(line, "%YAML"), hasPrefix(line, "Cluster info dumped to"):
		s.skipLine()
	case isKubectlWarning(line):
		if !s.warned {
			place := finding.Place{File: s.file.name, Line: s.in.line}
			s.notes, s.warned = append(s.notes, finding.LineSkipped.At(place, "skipped a warning from kubectl", "")), true
		}
		s.skipLine()
	default:
		if message, fix := notData(content); message != "" {
			return problemAt(s.in.line, message, fix)
		}
		if string(content) == "null" && s.purpose == forExports && s.dump == nil && formatOf(s.file.name) == formatJSON {
			return problemAt(s.in.line, "holds null, as jq prints for a path that matches nothing", fixExportAgain)
		}
		return s.document(indent)
	}
	return nil
}

func (s *stream) document(indent int) *problem {
	comments := s.comments
	s.comments = nil
	if !s.isJSON(indent) {
		if formatOf(s.file.name) == formatJSON {
			s.claimFile() // it is no valid JSON, so it may be a damaged export
		}
		return s.yaml.document(comments)
	}
	s.yaml.drain()
	if err := s.readJSON(s.in); err != nil {
		return finding.Unreadable(err)
	}
	return nil
}

// isJSON tells JSON from YAML's flow style, which looks much the same.
func (s *stream) isJSON(indent int) bool {
	text := s.in.fill(indent + 1024)[indent:]
	if text[0] != '{' && text[0] != '[' {
		return false
	}
	switch formatOf(s.file.name) {
	case formatJSON:
		return true
	case formatYAML:
		text = s.in.fill(glanceBytes)[indent:]
		s.decoder.Reset(bytes.NewReader(text[:min(len(text), glanceBytes)]))
		err := s.decoder.SkipValue()
		return err == nil || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, jsontext.ErrDuplicateName)
	}
	return jsonStart().Match(text[:min(len(text), 1024)])
}

func (s *stream) skipBlank(n int) {
	if s.in.skip(n); hasPrefix(s.in.fill(1), "\r") {
		s.in.skip(1)
	}
	if hasPrefix(s.in.fill(1), "\n") {
		s.skipLine()
	}
}

// skipLine leaves an empty line among the comments, so that they keep their line numbers.
func (s *stream) skipLine() {
	if s.in.skipPast(newline); len(s.comments) > 0 {
		s.comments = append(s.comments, '\n')
	}
}

func (s *stream) keepComment(indent int) *problem {
	line := s.in.lineAt(0, maxObjectBytes)
	if len(s.comments)+len(line) > maxObjectBytes {
		return tooLarge(s.in.line)
	}
	s.comments = append(s.comments, line[indent:]...)
	s.in.skip(len(line))
	return nil
}

// skipLogs passes one container's log in a cluster-info dump. A log may hold
// anything, and need not end with a line feed, so only its own end marker ends it.
func (s *stream) skipLogs(start []byte) *problem {
	line := s.in.line
	s.comments = nil
	if !s.in.skipPast(bytes.Replace(start, []byte("START"), []byte("END"), 1)) {
		return problemAt(line, "the logs that start here have no END line, so the dump is truncated", fixExportAgain)
	}
	return nil
}
