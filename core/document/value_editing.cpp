#include "core/document/value_editing.h"

#include <unordered_set>

namespace cairn {

void forEachSlot(Value& root, const std::function<void(Value&)>& visit) {
    std::unordered_set<const Container*> seen;
    std::vector<Value*> pending{&root};
    while (!pending.empty()) {
        Value& slot = *pending.back();
        pending.pop_back();
        visit(slot);
        Object* object = slot.object();
        Container* container = storedContainer(slot);
        if (container == nullptr || !seen.insert(container).second)
            continue;
        for (Value& item : container->items)
            pending.push_back(&item);
        for (Entry& entry : container->entries)
            pending.insert(pending.end(), {&entry.key, &entry.value});
        if (object != nullptr && object->construction != Construction::PersistentId)
            pending.insert(pending.end(), {&object->arguments, &object->keywords, &object->state});
    }
}

Container* membersOf(Value value) {
    Object* object = value.object();
    if (object == nullptr)
        return value.kind() == Kind::Dict ? value.container() : nullptr;
    if (value.kind() != Kind::Object)
        return nullptr;
    return object->entries.empty() && object->state.kind() == Kind::Dict ? object->state.container() : object;
}

void setMember(Value dict, std::string_view key, Value value) {
    if (Container* members = membersOf(dict)) {
        for (Entry& entry : members->entries) {
            if (entry.key.string() == key)
                entry.value = value;
        }
    }
}

Container* storedContainer(Value value) {
    return value.object() != nullptr ? value.object() : value.container();
}

} // namespace cairn
