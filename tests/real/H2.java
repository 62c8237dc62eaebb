import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;

/** Updates and queries an H2 database in memory, until the file "stop" exists. With -Dleak=true, it leaks. */
public class H2 {
    private static final int CUSTOMERS = 2000;
    private static final int ORDERS = 40000;
    private static final Random RANDOM = new Random(1);
    private static final boolean LEAKS = Boolean.getBoolean("leak");
    private static final Map<Integer, long[]> AUDIT = new HashMap<>();

    private static void audit() {
        AUDIT.put(AUDIT.size(), new long[32]);
    }

    private static void fill(Statement statement) throws SQLException {
        statement.execute("create table customers (id int primary key, name varchar, city varchar) as"
                + " select x, 'customer ' || x, 'city ' || mod(x, 50) from system_range(1, " + CUSTOMERS + ")");
        statement.execute("create table orders (id int primary key, customer int, total decimal(10, 2)) as"
                + " select x, 1 + mod(x * 7, " + CUSTOMERS + "), mod(x * 13, 1000) from system_range(1, " + ORDERS + ")");
        statement.execute("create index on orders (customer)");
    }

    private static void read(PreparedStatement query, int parameter) throws SQLException {
        query.setInt(1, parameter);
        try (ResultSet rows = query.executeQuery()) {
            while (rows.next()) {
                rows.getString(1);
            }
        }
    }

    public static void main(String[] unused) throws SQLException {
        Connection database = DriverManager.getConnection("jdbc:h2:mem:shop");
        fill(database.createStatement());
        PreparedStatement update = database.prepareStatement("update orders set total = ? where id = ?");
        PreparedStatement history = database.prepareStatement("select id, total from orders where customer = ? order by total");
        PreparedStatement report = database.prepareStatement("select city, count(*), sum(total) from customers c"
                + " join orders o on o.customer = c.id where total > ? group by city order by 3 desc");
        while (!Files.exists(Path.of("stop"))) {
            for (int batch = 0; batch < 5; batch++) {
                for (int i = 0; i < 1000; i++) {
                    update.setInt(1, RANDOM.nextInt(1000));
                    update.setInt(2, 1 + RANDOM.nextInt(ORDERS));
                    update.executeUpdate();
                    if (LEAKS) {
                        audit();
                    }
                    read(history, 1 + RANDOM.nextInt(CUSTOMERS));
                }
                read(report, RANDOM.nextInt(500));
            }
            System.out.println("round");
        }
    }
}
