#include "core/ops/export/plain_data.h"

#include "core/analysis/conversion.h"
#include "core/base/display.h"
#include "core/base/text.h"
#include "core/base/unicode.h"
#include "core/document/value_editing.h"
#include "core/formats/pickle/pickle_safety.h"
#include "core/formats/torch/torch_writer.h"
#include "core/frameworks/registry.h"
#include "core/storage/path.h"

#include <map>

namespace cairn {
namespace {

/// Its trainer would call the text that stands in for the class, so the entry has to go.
bool namesClassToCall(const Entry& entry) {
    return allFrameworks().anyLists(&Framework::classKeys, entry.key.string());
}

class Simplifier {
public:
    Simplifier(Document& document, const Context& context)
        : document_(document), arena_(document.arena), cache_(context) {}

    std::set<std::string> run() {
        forEachSlot(document_.root, [this](Value& slot) {
            if (slot.tensor() != nullptr && slot.object() != nullptr && isAccepted(*slot.object()))
                tensorCalls_[slot.tensor()] = slot;
        });
        if (Container* top = membersOf(document_.root))
            std::erase_if(top->entries, namesClassToCall);
        forEachSlot(document_.root, [this](Value& slot) {
            // What an object stands for can be another that is refused.
            for (int round = 0; round < 16 && slot.object() != nullptr && !isAccepted(*slot.object()); ++round)
                slot = standIn(slot);
            slot = plainLeaf(slot);
            if (Container* container = storedContainer(slot))
                simplifyKeys(*container);
        });
        document_.pickleProtocol = 2;
        return std::move(gone_);
    }

private:
    static bool isAccepted(const Object& object) {
        const std::string_view function = object.callable.global();
        if (object.construction == Construction::PersistentId || function == "torch.storage._load_from_bytes")
            return false;
        return object.construction == Construction::Call && isAcceptedGlobal(function) &&
               !contains(function, "from_type") && !contains(function, "wrapper_subclass") &&
               !contains(function, "from_numpy") && !function.ends_with("Tensor");
    }

    Value plainTensor(const Tensor& tensor) {
        if (const auto call = tensorCalls_.find(&tensor); call != tensorCalls_.end())
            return call->second;
        const bool keepsView =
            dynamic_cast<const TypedStorage*>(tensor.storage) != nullptr && !tensor.negated && !tensor.conjugated;
        return Value(keepsView ? &tensor : packed(arena_, tensor, plainDType(tensor)));
    }

    Value standIn(Value value) {
        const Object& object = *value.object();
        if (object.construction != Construction::PersistentId)
            gone_.emplace(className(value));
        const auto [known, isNew] = standIns_.try_emplace(&object);
        if (!isNew)
            return known->second;
        if (value.tensor() != nullptr)
            known->second = plainTensor(*value.tensor());
        else
            known->second = value.kind() == Kind::Object ? describe(value) : value.meaning();
        return known->second;
    }

    Value describe(Value value) {
        const Object& object = *value.object();
        const Value dict = makeContainer(arena_, Kind::Dict);
        if (isModule(value)) {
            for (const NamedTensor& named : findTensors(value, "", arena_)) {
                if (!named.isTransient)
                    addEntry(arena_, dict, named.name, plainTensor(*named.tensor));
            }
            return dict;
        }
        if (const auto entries = value.entries().empty() ? value.attributes() : value.entries(); !entries.empty()) {
            dict.container()->entries.assign(entries.begin(), entries.end());
            return dict;
        }
        const std::string_view name = className(value);
        const auto arguments = object.arguments.items();
        if (name.starts_with("pathlib.")) {
            std::string path;
            for (const Value& part : arguments)
                path = joinPath(path, part.string());
            return makeString(arena_, path);
        }
        if (!object.items.empty() || name.ends_with("deque"))
            return makeContainer(arena_, Kind::List, object.items);
        if (name.ends_with("dict") || name.ends_with("Dict") || name.ends_with("Namespace"))
            return dict;
        // A named tuple is made from its fields, and an enum from its value.
        if (object.construction == Construction::New && !arguments.empty())
            return object.arguments;
        if (arguments.size() == 1 && identityOf(arguments[0]) == nullptr)
            return arguments[0];
        return makeString(arena_, summaryOf(value));
    }

    Value plainLeaf(Value value) {
        if (value.object() != nullptr)
            return isAccepted(*value.object()) ? value : makeString(arena_, summaryOf(value));
        if (value.kind() == Kind::Global && !isAcceptedGlobal(value.global())) {
            gone_.emplace(value.global());
            return makeString(arena_, value.global());
        }
        if (value.kind() == Kind::Set)
            return makeCall(arena_, "builtins.set", {makeContainer(arena_, Kind::List, value.items())});
        if (value.kind() == Kind::Bytes)
            return encodedBytes(*value.bytes());
        if (value.variant() == Variant::Python2String && printable(value.string()) != value.string())
            return encodedBytes(*arena_.make<MemoryStorage>(value.string()));
        return value.kind() == Kind::String ? value.as(Variant::Usual) : value;
    }

    Value encodedBytes(const Storage& bytes) {
        std::string text;
        for (const char byte : cache_.open(bytes)->readString(0, bytes.size()))
            appendUtf8(text, static_cast<unsigned char>(byte));
        return makeCall(arena_, "_codecs.encode", {makeString(arena_, text), makeString(arena_, "latin1")});
    }

    /// A dict or a set could not be a key.
    void simplifyKeys(Container& container) {
        for (Entry& entry : container.entries) {
            if (entry.key.kind() == Kind::Object || entry.key.kind() == Kind::Set)
                entry.key = makeString(arena_, keyText(entry.key));
        }
    }

    Document& document_;
    Arena& arena_;
    SourceCache cache_;
    std::map<const Tensor*, Value> tensorCalls_;
    std::map<const Object*, Value> standIns_;
    std::set<std::string> gone_;
};

} // namespace

std::set<std::string> makePlainData(Document& document, const Context& context) {
    return Simplifier(document, context).run();
}

} // namespace cairn
