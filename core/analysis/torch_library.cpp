#include "core/analysis/torch_library.h"

#include "core/base/error.h"
#include "core/storage/local/process.h"

namespace cairn {

const torchlib::Api& torchApi() {
    static const torchlib::Api* const api = [] {
        try {
            void* entry = loadSymbol(installedPath("lib/cairn/libcairn_torch.so"), "cairnTorchApi");
            return reinterpret_cast<decltype(&cairnTorchApi)>(entry)();
        } catch (const Error& error) {
            throw Error(error.code(), "this needs LibTorch, which did not load: " + error.cause());
        }
    }();
    return *api;
}

} // namespace cairn
