/// Folders that `torch.distributed.checkpoint` wrote, for whichever trainer.
#include "core/formats/distributed/distributed.h"
#include "core/formats/registry.h"
#include "core/runs/framework.h"
#include "core/runs/scan/folder.h"

namespace cairn {

Framework distributedFramework() {
    Framework distributed{"distributed"};
    distributed.holdsSave = [](const Folder& folder) {
        return folder.anyFile([](std::string_view name) { return folderFileNamed(name).format == &distributedFormat; });
    };
    distributed.savesOnlyModels = true;
    distributed.isBorrowedFrom = true;
    // Lightning and Megatron-LM keep what is no tensor in these.
    distributed.files = {{.pattern = "meta", .role = FileRole::State, .isStem = true},
                         {.pattern = "common", .role = FileRole::State, .isStem = true},
                         {.pattern = "meta.pt", .role = FileRole::State, .hasCounters = true},
                         {.pattern = "common.pt", .role = FileRole::State, .hasCounters = true}};
    return distributed;
}

} // namespace cairn
