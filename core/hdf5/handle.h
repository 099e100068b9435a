/// Owning the library's identifiers, and turning its failures into exceptions.
#pragma once

#include <hdf5.h>

#include <stdexcept>

namespace cairn::hdf5 {

/// A part of the file cannot be read. It must never pass through the library's own frames.
class Damage : public std::exception {};

class PastLimit : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Takes the result of a call that gives a negative number on failure.
template <class Result>
Result checked(Result result) {
    if (result < 0)
        throw Damage();
    return result;
}

class Handle {
public:
    explicit Handle(hid_t id) : id_(checked(id)) {}
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;
    ~Handle() { H5Idec_ref(id_); }

    hid_t operator*() const { return id_; }

private:
    hid_t id_;
};

} // namespace cairn::hdf5
