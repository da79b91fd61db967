import { html } from './markup.ts'

/** Hard puzzles and true causes are crimson, what is valid or on the path is blue, and decoys are amber. */
export const styles = html`<style>
:root{color-scheme:light dark;--page:#f5f6f8;--card:#fff;--ink:#1a2029;--soft:#56606e;--line:#e0e4ea;--wash:#eef0f4;
  --edge:#bcc4cf;--blue:#1f59c2;--blue-wash:#e6eefc;--sky:#86aef0;--red:#bd2040;--red-wash:#fdebef;--amber:#945800;
  --amber-line:#dd9210;--amber-wash:#fff3da;--green:#17734a;--green-wash:#e1f5ea;--grey:#c6ccd6;--teal:#8fcfc6;--on-fill:#fff}
@media(prefers-color-scheme:dark){:root{--page:#0f1319;--card:#181d26;--ink:#e6eaf0;--soft:#9aa5b4;--line:#2a313d;
  --wash:#222935;--edge:#465063;--blue:#72a6ff;--blue-wash:#1a2b48;--sky:#31589a;--red:#ff6f8b;--red-wash:#3b1c27;
  --amber:#f4bd5b;--amber-line:#d99a2b;--amber-wash:#382c14;--green:#63d29b;--green-wash:#15332a;--grey:#444d5c;
  --teal:#27615c;--on-fill:#14070b}}
*{box-sizing:border-box}
body{margin:0;background:var(--page);color:var(--ink);font:14px/1.5 system-ui,-apple-system,"Segoe UI",Roboto,sans-serif}
a{color:var(--blue);text-decoration:none}a:hover,p a{text-decoration:underline}:focus-visible{outline:2px solid var(--blue);outline-offset:2px}
h1{margin:0;font-size:24px;line-height:1.25;overflow-wrap:anywhere}h2{margin:0;font-size:15px}
h3{margin:14px 0 4px;font-size:13px}p{margin:0 0 8px}ul,ol{margin:0;padding-left:18px}
code,pre,.id{font-family:ui-monospace,Menlo,Consolas,monospace;font-size:.93em}
code{background:var(--wash);padding:1px 5px;border-radius:4px}pre{white-space:pre-wrap;margin:0}
.soft,.note,.nothing{color:var(--soft)}.note{margin:2px 0 12px;font-size:13px}.nothing{margin:12px 0 4px}
.card>h2+:not(.note){margin-top:10px}
header{background:var(--card);border-bottom:1px solid var(--line)}
header>div,main,footer{max-width:1360px;margin:auto;padding:0 24px}
header>div{display:flex;flex-wrap:wrap;gap:0 22px;align-items:center;min-height:50px}
.brand{font-weight:700;font-size:16px;color:var(--ink)}
header nav{display:flex;flex-wrap:wrap;gap:0 18px;flex:1}header nav a{color:var(--soft);padding:14px 0 12px;border-bottom:2px solid transparent}
header nav a[aria-current]{color:var(--ink);border-color:var(--blue)}
.notices{position:sticky;top:0;z-index:2;height:0}.notices p{margin:0;padding:8px 24px;text-align:center;background:var(--amber-wash);border-bottom:1px solid var(--amber-line);overflow-wrap:anywhere}
#notice:empty{padding:0;border:0}#notice:not(.failed){background:var(--green-wash);border-color:var(--green)}.notices:has(#offline:not([hidden])){height:auto}#live{font-size:12px;color:var(--soft)}footer{color:var(--soft);font-size:12px;padding-block:4px 28px}
main{padding-block:22px 16px}.page{display:grid;gap:16px;grid-template-columns:minmax(0,1fr)}
.title{display:flex;flex-wrap:wrap;gap:6px 12px;align-items:center}.facts{color:var(--soft);margin:4px 0 0;overflow-wrap:anywhere}
.row{display:grid;gap:16px;grid-template-columns:repeat(auto-fit,minmax(min(100%,380px),1fr))}
.row.charts{grid-template-columns:repeat(auto-fit,minmax(min(100%,400px),1fr))}.charts:has(>:nth-child(4):last-child){grid-template-columns:repeat(auto-fit,minmax(min(100%,480px),1fr))}
.charts .card{container-type:inline-size}@container(max-width:460px){.charts svg.latency text{font-size:16px}}
.row.wide-left{grid-template-columns:minmax(0,5fr) minmax(0,3fr)}.stack{display:grid;gap:16px;align-content:start;grid-template-columns:minmax(0,1fr)}
.card{background:var(--card);border:1px solid var(--line);border-radius:10px;padding:16px 18px;min-width:0;overflow-wrap:anywhere}
.card.alert{border-color:var(--amber-line);background:var(--amber-wash)}
.pill{display:inline-block;padding:1px 9px;border-radius:99px;font-size:12px;font-weight:600;white-space:nowrap;background:var(--wash);color:var(--soft)}
.pill.hard{background:var(--red);color:var(--on-fill)}.pill.valid,.pill.landed{background:var(--blue-wash);color:var(--blue)}
.pill.running,.pill.open{background:var(--green-wash);color:var(--green)}
.pill.cause{background:var(--red-wash);color:var(--red)}.pill.interrupted,.pill.distractor,.pill.paused,.pill.simulated{background:var(--amber-wash);color:var(--amber)}
.scroll{overflow-x:auto;position:relative;background:linear-gradient(90deg,var(--card) 55%,#0000) 0/44px 100% no-repeat local,linear-gradient(270deg,var(--card) 55%,#0000) 100%/44px 100% no-repeat local,
  linear-gradient(90deg,var(--edge),#0000) 0/16px 100% no-repeat,linear-gradient(270deg,var(--edge),#0000) 100%/16px 100% no-repeat}table{width:100%;border-collapse:collapse}
th{font-size:12px;font-weight:600;color:var(--soft);text-align:left;white-space:nowrap}
th,td{padding:6px 14px 6px 0;vertical-align:top}td{border-top:1px solid var(--line);overflow-wrap:normal}th:last-child,td:last-child{padding-right:0}
td .fault{overflow-wrap:anywhere}.puzzles td:nth-child(2){min-width:170px}table .number+:not(.number){padding-left:18px}
.number{text-align:right;font-variant-numeric:tabular-nums;white-space:nowrap}
.track{display:block;height:8px;border-radius:4px;background:var(--wash);overflow:hidden}.track i{display:block;height:100%;background:var(--blue)}
.legend{display:flex;flex-wrap:wrap;gap:2px 16px;list-style:none;padding:0;margin:8px 0 0;font-size:12px;color:var(--soft)}
.key{display:inline-block;width:12px;height:12px;border-radius:3px;margin-right:6px;vertical-align:-2px}
i.is-hard,.is-hard{background:var(--red);fill:var(--red)}i.is-valid,.is-valid{background:var(--sky);fill:var(--sky)}
i.is-landed,.is-landed{background:var(--teal);fill:var(--teal)}i.is-injected,.is-injected{background:var(--grey);fill:var(--grey)}
i.is-lost,.is-lost{background:var(--wash);fill:var(--wash);outline:1px solid var(--line);outline-offset:-1px}
svg{display:block;width:100%;height:auto}svg text{fill:var(--ink);font-size:12px}svg .axis{fill:var(--soft);font-size:11px}.grid{stroke:var(--line)}
.funnel{display:grid;grid-template-columns:repeat(4,minmax(0,1fr));gap:18px}.funnel b{font-size:32px;line-height:1.2;margin-right:6px;color:var(--ink)}
.funnel .name{font-weight:600;color:var(--ink)}.funnel .track{margin:4px 0 6px}.funnel p{font-size:12px;color:var(--soft);margin:0}
.stages{display:grid;grid-template-columns:auto auto 1fr;gap:5px 12px;align-items:baseline}.stages b{text-align:right}
.stages .id{margin-right:8px;display:inline-block}.stages .idle{color:var(--soft);font-weight:400}
.picks{display:grid;gap:12px;grid-template-columns:minmax(0,1fr)}@media(min-width:1100px){.picks{grid-template-columns:repeat(4,minmax(0,1fr))}}
.pick{display:flex;flex-direction:column;gap:4px;border:1px solid var(--line);border-radius:8px;padding:10px 12px;color:var(--ink)}.pick.stumps{border-color:var(--red)}.pick .facts{margin:0 0 2px}
a.pick:hover{background:var(--wash);text-decoration:none}.pick .go{color:var(--blue);margin-top:auto}.pick .soft{display:block;font-size:12px}
.yield{display:flex;gap:6px;height:170px;margin:18px 0 42px;font-size:11px;color:var(--soft)}.yield p{display:grid;align-content:space-between;text-align:right;margin:-8px 0}
.columns{flex:1;display:flex;border-block:1px solid var(--line);background:linear-gradient(var(--line),var(--line)) 0 50%/100% 1px no-repeat}
.columns div{position:relative;flex:1;max-width:100px}.columns i{position:absolute;inset:auto 12% 0}
.columns span{position:absolute;top:calc(100% + 4px);left:50%;translate:-50%;text-align:center;white-space:nowrap;line-height:1.3}
.meters{display:grid;grid-template-columns:auto 1fr auto;gap:10px 12px;align-items:center}
.cap{position:relative;display:block}.cap u{position:absolute;top:-4px;bottom:-4px;border-left:2px solid var(--ink)}.track i.over{background:var(--red)}
.maps{display:grid;gap:8px 28px;grid-template-columns:repeat(auto-fill,minmax(min(100%,520px),1fr));align-items:start}.map tbody tr:hover{background:var(--wash)}
.map{table-layout:fixed}.map td,.map th{padding:1px;border:0;text-align:center}.map :is(td,th):first-child{width:36%;text-align:left;overflow-wrap:anywhere;vertical-align:middle}
.cell{display:block;border-radius:4px;font-size:12px;line-height:24px;color:var(--ink);white-space:nowrap}.cell.is-hard{color:var(--on-fill);font-weight:600}
.cell.some-hard,.key.some-hard{background:color-mix(in srgb,var(--red) 36%,var(--card))}.cell.untried::after{content:'·';color:var(--soft)}
form{display:flex;flex-wrap:wrap;gap:8px 14px;align-items:end}label{display:grid;font-size:12px;color:var(--soft)}
select,button,input,textarea{font:inherit;font-size:14px;color:var(--ink);background:var(--card);border:1px solid var(--soft);border-radius:6px;padding:4px 10px;height:32px;max-width:260px}
button{background:var(--blue);border-color:var(--blue);color:var(--card);cursor:pointer}.more{margin:12px 0 0}
button.grave{background:var(--card);border-color:var(--red);color:var(--red)}label.whole{flex-basis:100%}
textarea{width:100%;max-width:none;height:auto;font:13px/1.5 ui-monospace,Menlo,Consolas,monospace}
.head{display:flex;flex-wrap:wrap;gap:10px 24px;justify-content:space-between;align-items:start}.head>div:first-child{flex:1 1 520px;min-width:0}
.controls{display:flex;flex-wrap:wrap;gap:8px;align-items:end}.controls form{gap:8px}.row.top{align-items:start}
.solution,.answers,.waterfall,.faults{list-style:none;padding:0}.solution>li{display:grid;grid-template-columns:24px minmax(0,1fr);gap:12px;padding:10px 0}
.solution>li+li,.answers>li+li{border-top:1px solid var(--line)}.solution p,.answers p{margin-bottom:4px}.answers>li{padding:8px 0}
.step{height:24px;border-radius:6px;background:var(--ink);color:var(--card);font-weight:700;text-align:center;line-height:24px}
.figures{display:flex;flex-wrap:wrap;gap:6px 28px;font-size:12px}.figures .meters{flex:1 1 240px;max-width:420px;gap:1px 10px;grid-template-columns:auto 1fr 56px}
.figures .track i.is-injected{background:var(--soft)}.track i.is-hard{background:var(--red)}
summary{cursor:pointer;color:var(--blue);padding:4px 0;margin-top:4px}.waterfall{font-size:12px}
.waterfall li{display:grid;grid-template-columns:minmax(0,5fr) minmax(0,4fr) 96px;gap:0 10px;align-items:center;padding:1px 4px}.waterfall .here{background:var(--red-wash)}
.lane{position:relative;height:10px}.lane i{position:absolute;height:100%;min-width:2px;border-radius:2px;background:var(--blue)}.failed .lane i{background:var(--red)}
.waterfall samp{grid-column:1/-1;padding-left:24px;font-size:11px;color:var(--soft)}.waterfall samp.error{color:var(--red)}.waterfall samp.warn{color:var(--amber)}
.canvas{position:relative;margin:auto}.opens-here{position:absolute;top:0;width:1px;height:1px;scroll-snap-align:none center;scroll-initial-target:nearest}
.node .numbers{font-size:10.5px;font-weight:700;fill:var(--ink)}.effects .steps{margin-top:8px}.panel td{font-size:13px}.panel .word{white-space:nowrap}
.why{border-left:4px solid var(--edge)}.why.is-puzzling{border-left-color:var(--red)}.why h2{font-size:17px}.why .lead{font-size:16px}
.steps{display:flex;flex-wrap:wrap;gap:12px 28px;margin-top:14px}.steps>div{flex-basis:270px;min-width:0}.gloss{font-size:12px;color:var(--soft);margin:4px 0 0}.trail{color:var(--soft)}
.steps h3{margin:0 0 2px;font-size:12px;color:var(--soft);text-transform:uppercase;letter-spacing:.04em}.steps p{margin-bottom:6px}
b.cause,b.decoy,b.path,.word,.fault b{display:inline-block;max-width:100%}.soft.word{white-space:nowrap}b.cause{color:var(--red)}b.decoy{color:var(--amber)}b.path{color:var(--blue)}
.graph svg{margin:auto}.graph .note{margin-bottom:0}.graph .legend{margin:4px 0 10px}.edge{fill:none;stroke:var(--edge);stroke-width:1;opacity:.8}.edge.failing{stroke:var(--red);stroke-width:1.3}.tip.failing{fill:var(--red)}.key.failing{height:2px;vertical-align:3px;background:var(--red)}.edge.path{stroke:var(--blue);stroke-width:3;opacity:1}
.edge.cause{stroke:var(--red);stroke-width:3;opacity:1}.edge.gone{stroke-dasharray:4 4}.tip{fill:var(--edge)}.tip.path{fill:var(--blue)}.tip.cause{fill:var(--red)}
.node rect{fill:var(--card);stroke:var(--edge)}.node text{text-anchor:middle;fill:var(--soft)}.node .sign{font-size:10.5px}
.node.changed rect{fill:var(--wash);stroke:var(--soft)}.node.changed text{fill:var(--ink)}
.node .role{font-size:9.5px;font-weight:700;letter-spacing:.05em}.node.marked .name{font-weight:700}.node.marked text{fill:var(--ink)}
.node.path rect{fill:var(--blue-wash);stroke:var(--blue);stroke-width:1.5}.node.path .role{fill:var(--blue)}
.node.decoy rect{fill:var(--amber-wash);stroke:var(--amber-line);stroke-width:2;stroke-dasharray:5 3}.node.decoy .role{fill:var(--amber)}
.node.cause rect{fill:var(--red);stroke:var(--red);stroke-dasharray:none}.node.cause text,.node.cause .role{fill:var(--on-fill)}
.rank circle{fill:var(--ink);stroke:var(--card);stroke-width:1.5}.rank text{fill:var(--card);font-size:10.5px;font-weight:700;text-anchor:middle}
.key.gone{width:20px;height:0;vertical-align:3px;border-radius:0;border-top:2px dashed var(--edge)}.key.cause{background:var(--red)}.key.path{background:var(--blue-wash);border:2px solid var(--blue)}.key.decoy{background:var(--amber-wash);border:2px dashed var(--amber-line)}
.key.changed{background:var(--wash);border:1px solid var(--soft)}.key.ranked{background:var(--ink);border-radius:50%}
.normal{fill:var(--soft);stroke:var(--soft)}.abnormal{fill:var(--red);stroke:var(--red)}path.normal,path.abnormal{fill-opacity:.25;stroke-width:1.5;stroke-linejoin:round}
line.normal,line.abnormal{stroke-dasharray:3 3}svg text.normal{fill:var(--soft);stroke:none;font-size:11px}svg text.abnormal{fill:var(--red);stroke:none;font-size:11px}
.key.normal{background:var(--soft)}.key.abnormal{background:var(--red)}
time,.figure{white-space:nowrap}.history td:first-child{width:1%;color:var(--soft)}.faults{font-size:15px;margin-top:6px;overflow-wrap:anywhere}
.right{color:var(--green);font-weight:600}.wrong{color:var(--red);font-weight:600}
.report .page{display:none}.report .page:target,.report:not(:has(.page:target)) .page:first-child{display:grid}.page{scroll-margin-top:100px}
@media(max-width:900px){.row.wide-left{grid-template-columns:minmax(0,1fr)}.funnel{grid-template-columns:1fr 1fr}header>div,main,footer{padding-inline:14px}}
@media(min-width:601px) and (max-width:1099px){.picks{grid-template-columns:1fr 1fr}}
@media(max-width:600px){header>div{gap:0 12px;padding-top:10px}.brand{flex:1}header nav{order:1;flex-basis:100%}header nav a{padding-block:8px}
  .card{padding:14px 12px}.yield{font-size:10px}.columns div:nth-child(even) span{display:none}.map .cell{font-size:11px}.map :is(td,th):first-child{width:35%;font-size:12px}
  .map th:not(:first-child){writing-mode:vertical-rl;rotate:180deg;text-align:left;vertical-align:middle;padding:4px 0}
  .stacked thead{position:absolute;clip-path:inset(50%);height:1px;width:1px;overflow:hidden}.stacked tr{display:flex;flex-wrap:wrap;gap:2px 14px;padding:8px 0;border-top:1px solid var(--line)}
  table.stacked td{border:0;padding:0;overflow-wrap:anywhere}.stacked td:empty{display:none}.stacked td:nth-child(n+2)::before{content:attr(data-label) ' ';color:var(--soft);font-size:12px}
  .puzzles td:nth-child(2),.panel td{flex-basis:100%}.puzzles td:nth-child(-n+3)::before{display:none}.puzzles .id{display:inline-block;padding:3px 0}
  .waterfall li{grid-template-columns:minmax(0,1fr) 96px}.waterfall .what{grid-column:1/-1}.solution>li{gap:8px}}
</style>`
