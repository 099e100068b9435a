#include "views/storage/prune_dialog.h"

#include "core/base/display.h"
#include "core/base/error.h"
#include "core/storage/path.h"
#include "model/shell/qt_text.h"
#include "views/plots/curve_plot.h"
#include "views/widgets/item_view.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QDialogButtonBox>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QSpinBox>
#include <QSplitter>

namespace cairn {

PruneDialog::PruneDialog(const std::string& folder, std::vector<std::string> metrics, Changes& changes, QWidget* parent)
    : QDialog(parent), folder_(folder), metrics_(std::move(metrics)), model_(changes.engine(), folder),
      metric_(new QComboBox), mode_(new QComboBox), patterns_(new QLineEdit),
      slims_(optionBox(tr("Only drop optimizer state"))), removesDamaged_(optionBox(tr("Let damaged ones go"))),
      isPermanent_(new QCheckBox(tr("Permanently, with no trash and no undo"))),
      table_(new ItemView(model_, tr("Plan"))), plot_(new CurvePlot(tr("Plan curves"))),
      doubtText_(plainLabel("plan doubt")), settle_(new QPushButton), warnings_(plainLabel("plan warnings")),
      summary_(plainLabel("plan summary")) {
    setWindowTitle(tr("Prune %1").arg(toQt(fileName(folder)).remove('*')));
    setAttribute(Qt::WA_DeleteOnClose);
    resize(1040, 660);
    table_->setRootIsDecorated(false);
    table_->setAlternatingRowColors(true);
    table_->setTextElideMode(Qt::ElideRight);
    plot_->setEmptyText(tr("These runs have no scores to draw."));
    setTone(*warnings_, Tone::Bad);
    auto* splitter = new QSplitter(Qt::Vertical);
    splitter->addWidget(table_);
    splitter->addWidget(plot_);
    splitter->setSizes({600, 400});

    auto* buttons = new QDialogButtonBox;
    confirm_ = buttons->addButton(tr("Prune"), QDialogButtonBox::AcceptRole);
    confirm_->setObjectName("confirm");
    // Enter, typed after a number, must not remove anything.
    confirm_->setAutoDefault(false);
    buttons->addButton(QDialogButtonBox::Cancel)->setDefault(true);
    auto* footer = new QHBoxLayout;
    footer->addWidget(summary_, 1);
    footer->addWidget(isPermanent_);
    footer->addWidget(buttons);
    auto* layout = new QVBoxLayout(this);
    layout->addLayout(makeRules());
    auto* doubtRow = new QHBoxLayout;
    doubtRow->addWidget(doubtText_, 1);
    doubtRow->addWidget(settle_);
    layout->addLayout(doubtRow);
    layout->addWidget(splitter, 1);
    layout->addWidget(warnings_);
    layout->addLayout(footer);

    settle_->setObjectName("settle");
    settle_->setAutoDefault(false);
    showDoubt({});
    connect(settle_, &QPushButton::clicked, this, &PruneDialog::acceptSuggestion);
    connect(&model_, &PruneModel::planChanged, this, &PruneDialog::showPlan);
    connect(isPermanent_, &QCheckBox::toggled, this, &PruneDialog::showPlan);
    connect(&model_.lane(), &JobLane::failed, summary_, &QLabel::setText);
    connect(&model_.lane(), &JobLane::fetchAnnounced, this,
            [this](quint64 bytes, const std::function<void()>& proceed) {
                summary_->setText(
                    tr("Fetching %1, to make sure that a kept checkpoint is sound…").arg(toQt(formatBytes(bytes))));
                proceed();
            });
    table_->onCurrentRow(this, [this](const QModelIndex&) { showCurves(); });
    connect(plot_, &CurvePlot::checkpointClicked, this,
            [this](const std::string& path) { table_->setCurrentIndex(model_.index(model_.rowOf(path), 0)); });
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(buttons, &QDialogButtonBox::accepted, this, [this, &changes] {
        changes.start(model_.work(isPermanent_->isChecked()));
        accept();
    });
    best_.isOn->setChecked(true);
}

PruneDialog::~PruneDialog() {
    // It refers to this object's model, which would otherwise go first.
    delete table_;
}

PruneDialog::Rule PruneDialog::addRule(QLayout& row, const QString& label, int amount, const QString& unit) {
    const Rule rule{optionBox(label), new QSpinBox};
    setName(*rule.amount, label);
    rule.amount->setRange(1, 99'999'999);
    rule.amount->setValue(amount);
    rule.amount->setSuffix(unit);
    rule.amount->setEnabled(false);
    rule.amount->setFixedWidth(fontMetrics().horizontalAdvance(QString::number(amount) + unit) + 60);
    row.addWidget(rule.isOn);
    row.addWidget(rule.amount);
    row.addItem(new QSpacerItem(14, 0, QSizePolicy::Fixed));
    connect(rule.isOn, &QCheckBox::toggled, rule.amount, &QWidget::setEnabled);
    connect(rule.isOn, &QCheckBox::toggled, this, &PruneDialog::readRules);
    connect(rule.amount, &QSpinBox::valueChanged, this, &PruneDialog::readRules);
    return rule;
}

QLayout* PruneDialog::makeRules() {
    auto* rules = new QHBoxLayout;
    best_ = addRule(*rules, tr("Keep the best"), 3, {});
    last_ = addRule(*rules, tr("Keep the last"), 2, {});
    every_ = addRule(*rules, tr("Keep every"), 1000, tr(" steps"));
    within_ = addRule(*rules, tr("Keep newer than"), 48, tr(" hours"));
    within_.amount->setMaximum(100'000);
    rules->addStretch();

    metric_->addItem(tr("each run's own metric"));
    for (const std::string& metric : metrics_)
        metric_->addItem(toQt(metric));
    mode_->addItems({tr("its own direction"), tr("lower is better"), tr("higher is better")});
    setName(*metric_, tr("Rank by"));
    setName(*mode_, tr("Direction"));
    auto* options = new QHBoxLayout;
    options->addWidget(new QLabel(tr("Rank by")));
    for (QComboBox* box : {metric_, mode_}) {
        options->addWidget(box);
        connect(box, &QComboBox::currentIndexChanged, this, &PruneDialog::readRules);
    }
    for (QCheckBox* box : {slims_, removesDamaged_}) {
        options->addSpacing(14);
        options->addWidget(box);
        connect(box, &QCheckBox::toggled, this, &PruneDialog::readRules);
    }
    options->addStretch();
    QLabel* key = plainLabel("plan key", false);
    key->setText(tr("○ stays   ● best   ▼ goes"));
    setTone(*key, Tone::Faint);
    options->addWidget(key);
    setName(*patterns_, tr("Name pattern"));
    patterns_->setPlaceholderText(tr("what the numbers in names mean, such as net_{epoch}_acc{val_acc}.pt"));
    patterns_->setToolTip(
        tr("{epoch} and {step} are counters, and any other field is a metric. A semicolon separates patterns."));
    patterns_->setClearButtonEnabled(true);
    connect(patterns_, &QLineEdit::textChanged, this, &PruneDialog::readRules);
    auto* names = new QHBoxLayout;
    names->addWidget(new QLabel(tr("Name pattern")));
    names->addWidget(patterns_, 1);
    auto* all = new QVBoxLayout;
    for (QHBoxLayout* row : {rules, options, names})
        all->addLayout(row);
    return all;
}

void PruneDialog::readRules() {
    const auto amountOf = [](const Rule& rule) {
        return rule.isOn->isChecked() ? std::optional(rule.amount->value()) : std::nullopt;
    };
    PruneRules rules{amountOf(best_), amountOf(last_), amountOf(every_)};
    if (const auto hours = amountOf(within_))
        rules.keepWithin = std::chrono::hours(*hours);
    if (metric_->currentIndex() > 0)
        rules.ranking.metric = metrics_.at(static_cast<std::size_t>(metric_->currentIndex() - 1));
    if (mode_->currentIndex() > 0)
        rules.ranking.mode = mode_->currentIndex() == 1 ? Mode::Min : Mode::Max;
    rules.slims = slims_->isChecked();
    rules.removesDamaged = removesDamaged_->isChecked();
    badPattern_.clear();
    try {
        for (const QString& text : patterns_->text().split(';')) {
            if (!text.trimmed().isEmpty())
                rules.ranking.patterns.emplace_back(text.trimmed().toStdString());
        }
    } catch (const Error& error) {
        // Without rules there is no plan, so none can be confirmed while the pattern is half typed.
        badPattern_ = toQt(error.what());
        rules = {};
    }
    model_.setRules(std::move(rules));
}

void PruneDialog::showDoubt(const std::vector<Doubt>& doubts) {
    doubt_ = doubts.empty() ? Doubt() : doubts.front();
    const bool hasSuggestion = !doubt_.example.empty();
    QString advice;
    if (doubt_.remedy == Remedy::Mode)
        advice = tr("Choose a direction above.");
    else if (doubt_.remedy == Remedy::Pattern)
        advice = tr("If they are saves of one model, give a name pattern.");
    doubtText_->setText(tr("Some stay for lack of evidence: %1. %2").arg(toQt(doubt_.cause), advice));
    const QString verb = doubt_.remedy == Remedy::Metric ? tr("Rank by %1") : tr("Use %1");
    settle_->setText(verb.arg(toQt(shortened(doubt_.example, 50)).replace('&', "&&")));
    doubtText_->setVisible(!doubts.empty());
    settle_->setVisible(hasSuggestion);
}

void PruneDialog::acceptSuggestion() {
    if (doubt_.remedy == Remedy::Metric) {
        const auto found = std::ranges::find(metrics_, doubt_.example);
        metric_->setCurrentIndex(found == metrics_.end() ? 0 : static_cast<int>(found - metrics_.begin()) + 1);
        return;
    }
    const QString given = patterns_->text().trimmed();
    patterns_->setText((given.isEmpty() ? "" : given + "; ") + toQt(doubt_.example));
}

void PruneDialog::showPlan() {
    const PlannedPrune* planned = model_.plan();
    if (planned == nullptr) {
        confirm_->setEnabled(false);
        if (!badPattern_.isEmpty())
            summary_->setText(badPattern_);
        else if (model_.lane().isBusy())
            summary_->setText(tr("Reading in full what would be kept…"));
        else
            summary_->setText(tr("Choose at least one rule."));
        return;
    }
    if (!planned->hasTrash)
        isPermanent_->setText(tr("Permanently, since a remote has no trash"));
    const PruneDecisions& plan = planned->decisions;
    const bool usesTrash = planned->hasTrash && !isPermanent_->isChecked();
    confirm_->setEnabled(planned->hasChanges && (usesTrash || isPermanent_->isChecked()));
    showDoubt(plan.doubts());
    summary_->setText(toQt(plan.summary()) +
                      (planned->hasChanges && usesTrash ? tr(" once the trash is emptied.") : "."));
    QStringList warnings;
    for (const std::string& warning : plan.allWarnings())
        warnings << toQt(warning);
    warnings_->setText(warnings.mid(0, 3).join('\n') +
                       (warnings.size() > 3 ? tr("\nand %1 more").arg(warnings.size() - 3) : ""));
    warnings_->setToolTip(plainTooltip(warnings.mid(0, 40).join('\n')));
    warnings_->setVisible(!warnings.isEmpty());
    table_->columns().setNeeded(PruneModel::RunColumn, plan.runs.size() > 1);
    table_->fitColumns(240, {{PruneModel::RunColumn, 140}});
    showCurves();
}

void PruneDialog::showCurves() {
    if (const PlannedPrune* planned = model_.plan()) {
        plot_->setCurves(makeCurves(planned->decisions, table_->currentKey(), folder_));
        plot_->setSelected(table_->currentKey());
    }
}

} // namespace cairn
