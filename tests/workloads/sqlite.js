// Fills and queries a table in sql.js for ever: node sqlite.js MODULES, where it is installed.
require(`${process.argv[2]}/sql.js`)().then(function main(SQL) {
  const db = new SQL.Database();
  db.run('create table t(name text, price real)');
  for (;;) {
    db.run(`insert into t with recursive n(i) as (select 1 union all select i + 1 from n limit 5000)
            select 'name ' || (i * 7919 % 1000), i / 3.0 from n`);
    db.exec("select name, sum(price) from t where name like '%1%' group by name order by 2 limit 5");
    db.run('delete from t');
  }
});
