#include "core/document/document.h"

#include "core/base/display.h"
#include "core/storage/path.h"

#include <fmt/format.h>

namespace cairn {

void indexTensors(Document& document) {
    document.tensors = findTensors(document.root, fileStem(document.path), document.arena);
    std::ranges::sort(document.globals);
    document.globals.erase(std::unique(document.globals.begin(), document.globals.end()), document.globals.end());

    const auto intact =
        std::ranges::count_if(document.tensors, [](const NamedTensor& named) { return named.tensor->isIntact(); });
    if (!document.fault && intact < std::ssize(document.tensors))
        document.fault = Fault{FaultKind::MissingData, "tensor data is missing"};
    if (document.fault && document.fault->kind != FaultKind::Checksum && !document.tensors.empty())
        document.fault->message += fmt::format("; {} of {} {}", intact, formatCount(document.tensors.size(), "tensor"),
                                               intact == 1 ? "survives" : "survive");
}

TensorHandle deriveTensor(std::initializer_list<TensorHandle> sources,
                          const std::function<const Tensor*(Arena&)>& make) {
    const auto document = std::make_shared<Document>();
    for (const TensorHandle& source : sources)
        document->borrowed.push_back(source.document);
    return {document, {sources.begin()->named.name, make(document->arena)}};
}

} // namespace cairn
