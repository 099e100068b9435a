#include "core/formats/pickle/pickle_safety.h"

#include "core/base/text.h"
#include "core/formats/torch/torch_storages.h"

namespace cairn {

bool isAcceptedGlobal(std::string_view global) {
    const std::string_view module = global.substr(0, global.rfind('.'));
    const std::string_view name = global.substr(global.rfind('.') + 1);
    if (module == "torch._utils")
        return isOneOf(name, {"_rebuild_tensor", "_rebuild_tensor_v2", "_rebuild_tensor_v3", "_rebuild_parameter",
                              "_rebuild_parameter_with_state", "_rebuild_qtensor", "_rebuild_sparse_tensor",
                              "_rebuild_nested_tensor", "_rebuild_meta_tensor_no_storage", "_rebuild_wrapper_subclass",
                              "_rebuild_device_tensor_from_numpy", "_rebuild_device_tensor_from_cpu_tensor"});
    if (isOneOf(module, {"torch", "torch.cuda", "torch.sparse", "torch.cuda.sparse", "torch.storage"}) &&
        (name.ends_with("Storage") || name.ends_with("Tensor")))
        return true;
    if (module == "torch")
        return torchDType({Kind::Global, global}) || isOneOf(name, {"Size", "device"}) || name.starts_with("per_");
    return isOneOf(global, {"collections.OrderedDict", "collections.Counter", "builtins.set", "builtins.bytearray",
                            "builtins.complex", "_codecs.encode", "torch.nn.parameter.Parameter",
                            "torch.serialization._get_layout", "torch._tensor._rebuild_from_type_v2"});
}

std::vector<std::string_view> refusedGlobals(const Document& document) {
    std::vector<std::string_view> refused;
    std::ranges::copy_if(document.globals, std::back_inserter(refused), std::not_fn(isAcceptedGlobal));
    return refused;
}

bool runsCommands(std::string_view global) {
    const std::string_view package = global.substr(0, global.find('.'));
    const std::string_view name = global.substr(global.rfind('.') + 1);
    if (isOneOf(package, {"os",     "posix",  "nt",      "subprocess", "commands",   "pty",    "runpy",  "shutil",
                          "socket", "sys",    "ctypes",  "importlib",  "webbrowser", "pip",    "pdb",    "bdb",
                          "code",   "timeit", "marshal", "urllib",     "requests",   "pickle", "_pickle"}))
        return true;
    if (package == "builtins")
        return isOneOf(name, {"eval", "exec", "execfile", "compile", "open", "__import__", "breakpoint"});
    return isOneOf(name, {"system", "popen", "Popen", "runstring", "_eval_repr"}) ||
           isOneOf(global, {"torch.hub.load", "torch.load", "torch.serialization.load"});
}

} // namespace cairn
