package admin

import (
	"strconv"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/toolgw/toolgw/internal/server/googleapi"
)

// maxPageBytes ends a page early, as AIP-158 allows: a thousand large documents
// would not fit in memory.
const maxPageBytes = 32 << 20

// page gives the requested page of the resources with these sorted names, and the
// next page's token. It passes over a resource that is deleted meanwhile.
func page[M proto.Message](r *request, names []string, get func(i int) (M, error)) (resources []M, next string, err error) {
	var size int64
	if text := r.query.Get("pageSize"); text != "" {
		if size, err = strconv.ParseInt(text, 10, 32); err != nil {
			return nil, "", invalid("pageSize must be a 32-bit integer, got %q", text)
		}
	}
	token := r.query.Get("pageToken")
	from, to, next, err := googleapi.Page(int(size), token, r.name, names)
	if err != nil {
		return nil, "", err
	}
	for i, bytes := from, 0; i < to; i++ {
		if bytes >= maxPageBytes {
			_, _, next, err = googleapi.Page(i-from, token, r.name, names)
			return resources, next, err
		}
		resource, err := get(i)
		if status.Code(err) == codes.NotFound {
			continue
		}
		if err != nil {
			return nil, "", err
		}
		resources, bytes = append(resources, resource), bytes+proto.Size(resource)
	}
	return resources, next, nil
}
