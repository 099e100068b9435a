#include "views/plots/kernel_tiles.h"

#include "views/look/theme.h"
#include "views/plots/color_map.h"

#include <QPainter>

#include <cmath>

namespace cairn {
namespace {

constexpr int smallestTile = 24;
constexpr double largestTile = 150;
constexpr int margin = 12;

} // namespace

KernelTiles::KernelTiles(TensorPreview& preview) : Plot(tr("Kernels")), preview_(preview) {
    connect(&preview, &TensorPreview::matrixChanged, this, &KernelTiles::requestValues);
    connect(&preview, &TensorPreview::summaryChanged, this, [this] { update(); });
    connect(&preview, &TensorPreview::tileReady, this, [this](const Tile& tile) {
        const bool isOwn = tile.height == grid_.filters && tile.width == tile.region.columns &&
                           tile.width == std::int64_t{grid_.side} * grid_.side * (grid_.isRgb ? 3 : grid_.channels);
        tile_ = isOwn ? tile : Tile();
        update();
    });
}

void KernelTiles::requestValues() {
    tile_ = {};
    grid_ = {};
    update();
    if (!isVisible() || !preview_.tensor() || pictureFor(preview_.tensor()->info) != Picture::Kernels)
        return;
    const std::vector<std::int64_t>& shape = preview_.tensor()->info.shape;
    if (const Plane flat{0, std::nullopt, std::vector<std::int64_t>(shape.size())};
        preview_.plane().rowAxis != 0 || preview_.plane().columnAxis)
        return preview_.setPlane(flat);
    const std::int64_t across = std::max(1, (width() - 2 * margin) / smallestTile);
    const std::int64_t down = std::max(1, (height() - 3 * margin) / smallestTile);
    const bool isOneTileEach = shape[1] == 3 || shape[1] == 1;
    grid_ = {static_cast<int>(shape[2]), static_cast<int>(std::min(shape[0], isOneTileEach ? across * down : down)),
             isOneTileEach ? 1 : static_cast<int>(std::min(shape[1], across)), shape[1] == 3};
    const int columns = grid_.side * grid_.side * (grid_.isRgb ? 3 : grid_.channels);
    preview_.requestTile({0, 0, grid_.filters, columns}, {columns, grid_.filters});
}

void KernelTiles::showEvent(QShowEvent* /*event*/) {
    requestValues();
}

void KernelTiles::resizeEvent(QResizeEvent* /*event*/) {
    requestValues();
}

QImage KernelTiles::imageOf(int filter, int channel) const {
    if (tile_.values.empty() || !preview_.colorRange())
        return {};
    const ColorMap colors(preview_.colorRange());
    const int cells = grid_.side * grid_.side;
    const auto level = [&](int plane, int cell) {
        const double share = (tile_.at(filter, plane * cells + cell) - colors.low()) / (colors.high() - colors.low());
        return std::isnan(share) ? 0 : static_cast<int>(255 * std::clamp(share, 0.0, 1.0));
    };
    QImage image(grid_.side, grid_.side, QImage::Format_RGB32);
    for (int cell = 0; cell < cells; ++cell) {
        const double value = tile_.at(filter, channel * cells + cell);
        const bool isRgb = grid_.isRgb && std::isfinite(value);
        image.setPixel(cell % grid_.side, cell / grid_.side,
                       isRgb ? qRgb(level(0, cell), level(1, cell), level(2, cell)) : colors(value));
    }
    return image;
}

void KernelTiles::paint(QPainter& painter) const {
    if (imageOf(0, 0).isNull())
        return paintMessage(painter, preview_.problem().isEmpty() ? tr("Reading…") : preview_.problem());
    const QRectF area = QRectF(rect()).adjusted(margin, margin / 2.0, -margin, -2 * margin);
    const int count = grid_.filters * grid_.channels;
    const auto sizeWith = [&](int across) {
        const int down = (count + across - 1) / across;
        return std::min({area.width() / across, area.height() / down, largestTile});
    };
    int across = grid_.channels;
    for (int tried = 2; grid_.channels == 1 && tried <= count; ++tried)
        across = sizeWith(tried) >= sizeWith(across) && (sizeWith(tried) > sizeWith(across) || count % tried == 0)
                     ? tried
                     : across;
    const double size = std::floor(sizeWith(across));
    const double left = std::round(area.center().x() - size * across / 2);
    const int rows = (count + across - 1) / across;
    const double top = std::round(area.center().y() - size * rows / 2);
    for (int i = 0; i < count; ++i) {
        const int row = i / across;
        painter.drawImage(QRectF(left + i % across * size, top + row * size, size - 3, size - 3),
                          imageOf(i / grid_.channels, i % grid_.channels));
    }
    const std::vector<std::int64_t>& shape = preview_.tensor()->info.shape;
    QString key = tr("%1 of %2 filters").arg(grid_.filters).arg(shape[0]);
    if (grid_.isRgb)
        key += tr(", with their three input channels as red, green and blue");
    else if (shape[1] > 1)
        key += tr(" down, and %1 of %2 input channels across").arg(grid_.channels).arg(shape[1]);
    painter.setPen(look().faint);
    painter.drawText(rect().adjusted(0, 0, 0, -3), Qt::AlignHCenter | Qt::AlignBottom, key);
}

} // namespace cairn
