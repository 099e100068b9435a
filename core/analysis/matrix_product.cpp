#include "core/analysis/matrix_product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/analysis/matrix_product.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cairn::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class Tag, class Real>
HWY_INLINE void addScaled(Tag d, hn::Vec<Tag> sum, Real scale, Real* out) {
    hn::StoreU(hn::Add(hn::LoadU(d, out), hn::Mul(sum, hn::Set(d, scale))), d, out);
}

/// Four vectors of columns go down all the rows, so that their part of the right factor stays in the cache.
template <class Tag, class Real>
void addWideStrip(Tag d, const ScaledProduct<Real>& product, std::size_t column) {
    const std::size_t lanes = hn::Lanes(d);
    for (std::size_t row = 0; row < product.rows; ++row) {
        auto first = hn::Zero(d);
        auto second = first;
        auto third = first;
        auto fourth = first;
        for (std::size_t k = 0; k < product.rank; ++k) {
            const auto factor = hn::Set(d, product.left[row * product.rank + k]);
            const Real* right = product.right + k * product.rightStride + column;
            first = hn::MulAdd(factor, hn::LoadU(d, right), first);
            second = hn::MulAdd(factor, hn::LoadU(d, right + lanes), second);
            third = hn::MulAdd(factor, hn::LoadU(d, right + 2 * lanes), third);
            fourth = hn::MulAdd(factor, hn::LoadU(d, right + 3 * lanes), fourth);
        }
        Real* out = product.out + row * product.columns + column;
        addScaled(d, first, product.scale, out);
        addScaled(d, second, product.scale, out + lanes);
        addScaled(d, third, product.scale, out + 2 * lanes);
        addScaled(d, fourth, product.scale, out + 3 * lanes);
    }
}

/// It rounds as the wide strips do, so that a value does not depend on where a read begins.
template <class Real>
void addColumn(const ScaledProduct<Real>& product, std::size_t column) {
    const hn::CappedTag<Real, 1> d;
    for (std::size_t row = 0; row < product.rows; ++row) {
        auto sum = hn::Zero(d);
        for (std::size_t k = 0; k < product.rank; ++k)
            sum = hn::MulAdd(hn::Set(d, product.left[row * product.rank + k]),
                             hn::LoadU(d, product.right + k * product.rightStride + column), sum);
        addScaled(d, sum, product.scale, product.out + row * product.columns + column);
    }
}

template <class Real>
void addAll(const ScaledProduct<Real>& product) {
    const hn::ScalableTag<Real> d;
    std::size_t column = 0;
    for (; column + 4 * hn::Lanes(d) <= product.columns; column += 4 * hn::Lanes(d))
        addWideStrip(d, product, column);
    for (; column < product.columns; ++column)
        addColumn(product, column);
}

} // namespace

void addFloats(const ScaledProduct<float>& product) {
    addAll(product);
}

void addDoubles(const ScaledProduct<double>& product) {
    addAll(product);
}

} // namespace cairn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cairn {

HWY_EXPORT(addFloats);
HWY_EXPORT(addDoubles);

void addProduct(const ScaledProduct<float>& product) {
    HWY_DYNAMIC_DISPATCH(addFloats)(product);
}

void addProduct(const ScaledProduct<double>& product) {
    HWY_DYNAMIC_DISPATCH(addDoubles)(product);
}

} // namespace cairn
#endif
