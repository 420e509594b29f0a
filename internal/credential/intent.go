package credential

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"
	"k8s.io/apimachinery/pkg/types"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/text"
)

// MaxTokenBytes leaves a token well within what one environment variable holds.
const MaxTokenBytes = 64 << 10

const (
	formatVersion = 1
	maxTextBytes  = 256
	digestPrefix  = "sha256:"
)

// Intent is everything about a delivery but its token.
type Intent struct {
	Version int `json:"version"`
	// ID is the delivery's UUID, in lower case.
	ID string `json:"id"`
	// Credential is the issuer's name for the token.
	Credential string `json:"credential"`
	// Previous is the Credential or the ID of the delivery that this one
	// replaces, and empty for a first delivery.
	Previous     string `json:"previous,omitempty"`
	Generation   string `json:"generation,omitempty"`
	TokenDigest  string `json:"tokenDigest"`
	TargetDigest string `json:"targetDigest"`
}

// Request is what a user asks to have staged.
type Request struct {
	ID, Credential, Previous, Generation string
	Token                                []byte
}

// ParseID returns a delivery's id in its stored form. Like every message about
// a request, its error quotes nothing: the value could be a misplaced token.
func ParseID(id string) (string, error) {
	parsed, err := uuid.Parse(id)
	if err != nil || !strings.EqualFold(parsed.String(), id) {
		return "", errors.New("write a UUID with its four dashes, as uuidgen prints it")
	}
	return parsed.String(), nil
}

// Validate says what is wrong with a new request, in terms of the command's flags.
func (r Request) Validate() error {
	if r.idIs(r.Token) {
		return errors.New("--id is the token, and would be printed and stored in names and annotations: take a new UUID from uuidgen")
	}
	return r.validateStored()
}

// idIs covers the issuers whose tokens are UUIDs.
func (r Request) idIs(token []byte) bool {
	return r.ID != "" && strings.EqualFold(r.ID, string(bytes.TrimSpace(token)))
}

// validateStored has the rules of the stored format. A rule added here would
// make stages and Secrets that exist unreadable.
func (r Request) validateStored() error {
	var errs []error
	if id, err := ParseID(r.ID); err != nil || id != r.ID {
		errs = append(errs, errors.New("--id must be a UUID in lower case"))
	}
	switch {
	case r.Credential == "":
		errs = append(errs, errors.New("--credential is empty: give the id by which the token's issuer knows it"))
	case r.Previous == r.Credential:
		// The Secret would go on holding --previous, and every rival rotation would win too.
		errs = append(errs, errors.New("--previous equals --credential: to renew a credential under the same id, "+
			"give --previous the UUID of the delivery to replace"))
	case strings.EqualFold(r.Previous, r.ID):
		errs = append(errs, errors.New("--previous equals --id: each delivery needs a new UUID"))
	}
	for _, field := range r.texts() {
		if len(field.value) > maxTextBytes || !utf8.ValidString(field.value) || text.Printable(field.value) != field.value {
			errs = append(errs, fmt.Errorf("%s must be one printable line of at most %d bytes", field.flag, maxTextBytes))
		} else if reveals(field.value, r.Token) {
			errs = append(errs, fmt.Errorf("%s holds the token, and would be printed and stored in an annotation: give an id that is not a secret",
				field.flag))
		}
	}
	switch {
	case len(r.Token) > MaxTokenBytes:
		errs = append(errs, fmt.Errorf("the token is larger than the limit of %d KiB: check that --token-file names the right file",
			MaxTokenBytes>>10))
	case len(bytes.TrimSpace(r.Token)) == 0:
		errs = append(errs, errors.New("the token is empty or only white space: check what wrote --token-file"))
	}
	return errors.Join(errs...)
}

type flagValue struct{ flag, value string }

// texts returns the request's free text, all of which becomes public.
func (r Request) texts() []flagValue {
	return []flagValue{{"--credential", r.Credential}, {"--previous", r.Previous}, {"--generation", r.Generation}}
}

// flagRevealing returns the first flag that gives a token away, or "".
func (r Request) flagRevealing(token []byte) string {
	if r.idIs(token) {
		return "--id"
	}
	for _, field := range r.texts() {
		if reveals(field.value, token) {
			return field.flag
		}
	}
	return ""
}

// reveals reports whether value gives the token away. A very short token can be
// part of an id by chance.
func reveals(value string, token []byte) bool {
	const distinctive = 16
	secret := string(bytes.TrimSpace(token))
	return secret != "" && (value == secret || (len(secret) >= distinctive && strings.Contains(value, secret)))
}

func (r Request) intent(targetDigest string) Intent {
	return Intent{
		Version: formatVersion, ID: r.ID, Credential: r.Credential, Previous: r.Previous, Generation: r.Generation,
		// The id is a salt: equal tokens have different digests.
		TokenDigest:  digest("token", r.ID, string(r.Token)),
		TargetDigest: targetDigest,
	}
}

func (i Intent) encode() []byte {
	// A struct of strings and a number always encodes.
	data, _ := json.Marshal(i)
	return data
}

var digestPattern = text.Pattern(`^sha256:[0-9a-f]{64}$`)

// openIntent decodes a stored intent, and checks it against the token beside it.
func openIntent(data, token []byte) (Intent, error) {
	var i Intent
	if err := json.Unmarshal(data, &i); err != nil {
		return Intent{}, errors.New("its intent is missing or unreadable")
	}
	if i.Version != formatVersion {
		return Intent{}, fmt.Errorf("its intent has format version %d, and this release reads version %d", i.Version, formatVersion)
	}
	request := Request{ID: i.ID, Credential: i.Credential, Previous: i.Previous, Generation: i.Generation, Token: token}
	if request.intent(i.TargetDigest) != i {
		return Intent{}, errors.New("its token is not the one that its intent describes")
	}
	if request.validateStored() != nil || !digestPattern().MatchString(i.TargetDigest) {
		return Intent{}, errors.New("its intent is not valid")
	}
	return i, nil
}

// differences names the parts in which two intents for one id and target differ.
func (i Intent) differences(other Intent) []string {
	var names []string
	for _, part := range []struct{ name, a, b string }{
		{"--credential", i.Credential, other.Credential},
		{"--previous", i.Previous, other.Previous},
		{"--generation", i.Generation, other.Generation},
		{"token", i.TokenDigest, other.TokenDigest},
	} {
		if part.a != part.b {
			names = append(names, part.name)
		}
	}
	return names
}

// TargetDigest identifies where a config delivers to.
func TargetDigest(spec v1alpha1.CredentialDeliverySpec) string {
	return digest("target", spec.ClusterUID, spec.Namespace, spec.StageNamespace, spec.Secret, spec.Key, spec.Deployment)
}

// publicationDigest identifies this intent in one incarnation of the target Secret.
func (i Intent) publicationDigest(secret types.UID) string {
	return digest("publication", i.TargetDigest, string(secret), i.ID, i.Credential, i.Previous, i.Generation, i.TokenDigest)
}

// digest hashes a domain and fields, each after its length, so that no two
// inputs have one encoding.
func digest(domain string, fields ...string) string {
	var input []byte
	for _, field := range append([]string{v1alpha1.Group + "/credential/v1/" + domain}, fields...) {
		input = append(binary.BigEndian.AppendUint64(input, uint64(len(field))), field...)
	}
	sum := sha256.Sum256(input)
	return digestPrefix + hex.EncodeToString(sum[:])
}
