package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
)

// operation is one write of an etcd transaction.
type operation struct {
	Put struct {
		Key   []byte `json:"key"`
		Value []byte `json:"value"`
	} `json:"requestPut"`
}

// store writes straight to etcd, in seconds. The API server would take minutes to create as much.
func store(url string, lists ...iter.Seq[any]) error {
	const perTransaction = 64
	var operations []operation
	for _, list := range lists {
		for object := range list {
			o, err := operationFor(object)
			if operations = append(operations, o); err == nil && len(operations) == perTransaction {
				operations, err = nil, commit(url, operations)
			}
			if err != nil {
				return err
			}
		}
	}
	return commit(url, operations)
}

func commit(url string, operations []operation) error {
	body, _ := json.Marshal(map[string][]operation{"success": operations}) // bytes always encode
	response, err := http.Post(url+"/v3/kv/txn", "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	if err := response.Body.Close(); err != nil || response.StatusCode != http.StatusOK {
		return errors.Join(err, fmt.Errorf("etcd answered %s", response.Status))
	}
	return nil
}

// defaultAccount is what a controller makes in every real cluster. Without it, the server waits over a second before it refuses a pod.
func defaultAccount(yield func(any) bool) {
	yield(&corev1.ServiceAccount{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"},
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "default"},
	})
}

func operationFor(object any) (o operation, _ error) {
	kind, meta := object.(runtime.Object).GetObjectKind().GroupVersionKind(), object.(metav1.Object)
	folder := strings.ToLower(kind.Kind) + "s"
	if kind.Kind == "Node" {
		folder = "minions"
	}
	// A server records who set each field. kubectl leaves that out, but it is a third of a list.
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return o, err
	}
	fields, err := json.Marshal(fieldsOf(content))
	if err != nil {
		return o, err
	}
	meta.SetResourceVersion("")
	meta.SetManagedFields([]metav1.ManagedFieldsEntry{{
		Manager: "bench", Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: kind.GroupVersion().String(), FieldsType: "FieldsV1",
		FieldsV1: &metav1.FieldsV1{Raw: fields},
	}})
	o.Put.Key = []byte(path.Join("/registry", folder, meta.GetNamespace(), meta.GetName()))
	o.Put.Value, err = runtime.Encode(protobuf.NewSerializer(nil, nil), object.(runtime.Object))
	return o, err
}

func fieldsOf(value any) map[string]any {
	fields := map[string]any{}
	switch value := value.(type) {
	case map[string]any:
		for key, element := range value {
			fields["f:"+key] = fieldsOf(element)
		}
	case []any:
		for i, element := range value {
			fields[fmt.Sprint("i:", i)] = fieldsOf(element)
		}
	}
	return fields
}
